find_package(CLI11 REQUIRED)

file(GLOB tool_sources CONFIGURE_DEPENDS *.cpp)
add_executable(ingot-tool ${tool_sources})
ingot_compile_as_one_unit(ingot-tool)
target_include_directories(ingot-tool PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ingot-tool PRIVATE
  ingot::ingot fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
# It waits on files, and its two libraries are slow to optimise.
target_compile_options(ingot-tool PRIVATE -O0)
set_target_properties(ingot-tool PROPERTIES
  OUTPUT_NAME ingot
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(INGOT_INSTALL)
  set_target_properties(ingot-tool PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS ingot-tool)
endif()
