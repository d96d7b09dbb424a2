# The test programs again, with the library under sanitizers. scripts/test --sanitize builds them.
# Only the library is compiled again. Its objects are linked first, so they replace the plain ones.

# Usage: ingot_add_sanitized_objects(TARGET SANITIZERS SOURCE...)
function(ingot_add_sanitized_objects target sanitizers)
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  ingot_compile_as_library(${target})
  set_property(TARGET ${target} PROPERTY INGOT_SANITIZERS ${sanitizers})
  target_link_libraries(${target} PkgConfig::INGOT_IO nlohmann_json::nlohmann_json)
  target_compile_options(${target} PRIVATE -Og -g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_options(${target} INTERFACE -fsanitize=${sanitizers})
endfunction()

function(ingot_add_sanitized_program program)
  add_executable(${program} EXCLUDE_FROM_ALL)
  target_link_libraries(${program} ${ARGN} ingot-test-support)
endfunction()

ingot_add_sanitized_objects(ingot-address address,undefined,float-cast-overflow ${ingot_sources}
  ${PROJECT_SOURCE_DIR}/tools/archive_format.cpp ${PROJECT_SOURCE_DIR}/tools/binary.cpp)
target_compile_definitions(ingot-address PRIVATE _GLIBCXX_ASSERTIONS)
foreach(kind IN ITEMS behaviour unit)
  get_target_property(parts ingot-${kind}-tests LINK_LIBRARIES)
  ingot_add_sanitized_program(ingot-${kind}-tests-address ingot-address ${parts})
endforeach()
# Up to g++ 13 the runtime may misjudge a loaded library's thread-locals by their address, and then
# crash in its search for leaks: https://github.com/google/sanitizers/issues/1322
set(asan_options ASAN_OPTIONS=intercept_tls_get_addr=0:allocator_may_return_null=1)
ingot_add_sharded_test(address-unit ingot-unit-tests-address
  LABELS sanitized ENVIRONMENT ${asan_options} ${unit_filter}
  LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/leaks.supp:print_suppressions=0)
# Its allocator takes no lock for a fork, so a child hangs if another thread was allocating.
set(forks_beside_threads Forking.MayComeWhile*:Forking.AChildWorksWhatever*)
set(address_filter GTEST_FILTER=-${large_tests}:${numpy_tests}:${forks_beside_threads})
ingot_add_sharded_test(address-cpu ingot-behaviour-tests-address
  LABELS sanitized ENVIRONMENT ${asan_options} ${address_filter}:${composed_tests})

ingot_add_sharded_test(address-interpreted ingot-behaviour-tests-address LABELS sanitized
  ENVIRONMENT ${asan_options} ${interpreted} ${address_filter})

# ThreadSanitizer must see the tests' own synchronisation too. They use none of the layers.
set(core_sources ${ingot_sources})
list(FILTER core_sources EXCLUDE REGEX "/src/(ma|nn)/[^/]*$")
ingot_add_sanitized_objects(ingot-thread thread ${core_sources} behaviour/threads.cpp behaviour/long_kernels.cpp)
ingot_add_sanitized_program(ingot-thread-tests ingot-thread ingot-test-main)

# It cannot place its shadow memory where the kernel randomises addresses widely.
set(unrandomised setarch ${CMAKE_HOST_SYSTEM_PROCESSOR} --addr-no-randomize)
execute_process(COMMAND ${unrandomised} true RESULT_VARIABLE is_refused OUTPUT_QUIET ERROR_QUIET)
if(is_refused)
  set(unrandomised "")
endif()
set(tsan_options halt_on_error=1:suppressions=${CMAKE_CURRENT_SOURCE_DIR}/races.supp)
foreach(backend IN ITEMS cpu emulator)
  add_test(NAME thread-${backend} COMMAND ${unrandomised} $<TARGET_FILE:ingot-thread-tests> --gtest_brief=1)
  set_tests_properties(thread-${backend} PROPERTIES
    LABELS sanitized ENVIRONMENT "${kernel_cache};INGOT_TEST_BACKEND=${backend};TSAN_OPTIONS=${tsan_options}")
endforeach()
