# Started with mpirun, so tests/dist runs it.
add_executable(ingot-dist-heat heat.cpp)
target_link_libraries(ingot-dist-heat PRIVATE ingot::dist)
target_compile_options(ingot-dist-heat PRIVATE -O0)
set_target_properties(ingot-dist-heat PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
