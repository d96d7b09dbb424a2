add_executable(ingot-dist-bench main.cpp)
target_link_libraries(ingot-dist-bench PRIVATE ingot::dist ingot-workloads fmt::fmt)
set_target_properties(ingot-dist-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
