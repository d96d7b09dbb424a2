# The workloads are a library, so that the tests can plan and check them too.
add_library(ingot-workloads STATIC
  checks.cpp convolutions.cpp host_loops.cpp inputs.cpp masked.cpp nn.cpp products.cpp
  sampling.cpp sweep.cpp timing.cpp workloads.cpp)
ingot_compile_as_one_unit(ingot-workloads)
target_link_libraries(ingot-workloads PUBLIC ingot::ingot PRIVATE fmt::fmt Threads::Threads)

# So are the whole programs, the models and the one-liners.
foreach(suite IN ITEMS programs models everyday)
  file(GLOB sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(ingot-bench-${suite} STATIC ${sources})
  ingot_compile_as_one_unit(ingot-bench-${suite})
  target_link_libraries(ingot-bench-${suite} PUBLIC ingot::ingot)
  # They only call the library, so more would slow the build for nothing.
  target_compile_options(ingot-bench-${suite} PRIVATE -O1)
endforeach()
target_link_libraries(ingot-bench-everyday PUBLIC ingot-bench-programs)

# Racing a kernel's candidate mappings needs the library's internals.
file(GLOB regret_sources CONFIGURE_DEPENDS regret/*.cpp)
list(FILTER regret_sources EXCLUDE REGEX "/report\\.cpp$")
add_library(ingot-bench-regret STATIC ${regret_sources})
ingot_compile_as_one_unit(ingot-bench-regret)
target_include_directories(ingot-bench-regret PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ingot-bench-regret PUBLIC ingot-workloads ingot-bench-everyday fmt::fmt)
target_compile_options(ingot-bench-regret PRIVATE -O1)

if(INGOT_TOOLS)
  find_package(CLI11 REQUIRED)
  add_executable(ingot-bench main.cpp regret/report.cpp)
  target_link_libraries(ingot-bench PRIVATE
    ingot-bench-regret fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
  # Nothing in main.cpp is timed, and its two libraries are slow to optimise.
  target_compile_options(ingot-bench PRIVATE -O0)
  set_target_properties(ingot-bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

  add_library(ingot-bench-command STATIC command.cpp)
  target_link_libraries(ingot-bench-command PRIVATE
    fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
  target_compile_options(ingot-bench-command PRIVATE -O0)
  foreach(suite IN ITEMS programs models everyday)
    add_executable(ingot-${suite} ${suite}/main.cpp)
    target_link_libraries(ingot-${suite} PRIVATE ingot-bench-${suite} ingot-bench-command fmt::fmt)
    target_compile_options(ingot-${suite} PRIVATE -O0)
    set_target_properties(ingot-${suite} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endforeach()
  foreach(name IN ITEMS gradients latency stencils)
    add_executable(ingot-${name} ${name}.cpp)
    target_link_libraries(ingot-${name} PRIVATE ingot::ingot ingot-bench-command fmt::fmt)
    target_compile_options(ingot-${name} PRIVATE -O1)
    set_target_properties(ingot-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  endforeach()
endif()

if(INGOT_TOOLS AND TARGET ingot::dist)
  add_subdirectory(dist)
endif()
