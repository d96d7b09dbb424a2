# Three test programs: the public API and random programs, on every back end, and internals.

find_package(GTest REQUIRED)
if(EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python3)
  set(Python3_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python3)  # Made by scripts/setup.
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set(INGOT_TEST_SHARDS ${cores} CACHE STRING "How many processes share each run of a test program")

set(kernel_cache INGOT_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
set(skipped_status 77)

# Tests spend their time in generated kernels, so optimising them would only slow the build.
add_compile_options(-O0)
include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
link_libraries(ingot::ingot fmt::fmt GTest::gtest GTest::gmock Threads::Threads ${CMAKE_DL_LIBS})

# ---- Support code and the emulator

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp emulator/*.cpp)
list(FILTER support_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(ingot-test-support STATIC ${support_sources})
ingot_compile_as_one_unit(ingot-test-support)
ingot_embed_files(ingot-test-support ingot::emulator emulator_headers "tests/emulator/kernel/*.hpp")
# Unlike the tests, the emulator is where the time goes.
set_property(SOURCE emulator/cublas.cpp emulator/executor.cpp PROPERTY COMPILE_OPTIONS -O2)
set_property(SOURCE support/data.cpp PROPERTY COMPILE_DEFINITIONS
  INGOT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  INGOT_PYTHON="${Python3_EXECUTABLE}")

# ---- One object per file, compiled against one precompiled header

file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
add_library(ingot-test-precompiled OBJECT ${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp)
target_precompile_headers(ingot-test-precompiled PRIVATE
  <gtest/gtest.h> <gmock/gmock.h> <fmt/format.h> <algorithm> <cmath> <complex> <filesystem>
  <fstream> <numeric> <span> <thread> <variant>)

function(ingot_add_test_object target)
  add_library(${target} OBJECT ${ARGN})
  target_precompile_headers(${target} REUSE_FROM ingot-test-precompiled)
endfunction()

# Adds `program` from every file of the FOLDERS. Each file is also a program of its own, built on
# request: behaviour/io.cpp is test-behaviour-io.
function(ingot_add_test_program program)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;LIBRARIES")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${patterns})

  add_executable(${program} $<TARGET_OBJECTS:ingot-test-precompiled>)
  target_link_libraries(${program} ${arg_LIBRARIES})
  if(INGOT_UNITY_BUILD)
    ingot_add_test_object(${program}-units ${sources})
    set_target_properties(${program}-units PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
    target_link_libraries(${program} ${program}-units)
  endif()
  foreach(source IN LISTS sources)
    string(REGEX REPLACE "(.*)/(.*)\\.cpp" "test-\\1-\\2" single ${source})
    ingot_add_test_object(${single}-object ${source})
    set_target_properties(${single}-object PROPERTIES EXCLUDE_FROM_ALL ON)
    if(NOT INGOT_UNITY_BUILD)
      target_link_libraries(${program} ${single}-object)
    endif()
    add_executable(${single} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${single}-object>)
    target_link_libraries(${single} ${arg_LIBRARIES})
  endforeach()
endfunction()

ingot_add_test_object(ingot-test-main support/main.cpp)
add_subdirectory(fuzz/targets)

ingot_add_test_program(ingot-behaviour-tests FOLDERS behaviour
  LIBRARIES ingot-test-main ingot-test-support ingot-bench-regret)
ingot_add_test_program(ingot-unit-tests FOLDERS unit runtime
  LIBRARIES GTest::gtest_main ingot-test-support ingot-bench-regret ingot-fuzz-targets)

file(GLOB_RECURSE random_program_sources CONFIGURE_DEPENDS random_programs/*.cpp)
add_executable(ingot-random-programs ${random_program_sources})
ingot_compile_as_one_unit(ingot-random-programs)
target_link_libraries(ingot-random-programs ingot-test-main ingot-test-support)
set(model_sources ${random_program_sources})
list(FILTER model_sources INCLUDE REGEX "/eager/")
set_property(SOURCE ${model_sources} PROPERTY COMPILE_OPTIONS -O1)

find_path(INGOT_CUDA_INCLUDE_DIR cudaTypedefs.h
  HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES include)
if(INGOT_CUDA_INCLUDE_DIR)
  set_property(SOURCE runtime/cuda_declarations.cpp runtime/solver_declarations.cpp
    PROPERTY COMPILE_OPTIONS -isystem ${INGOT_CUDA_INCLUDE_DIR})
endif()

# ---- What ctest runs

include(messages.cmake)

# Splits a run of `program` into the tests NAME.1, NAME.2, ..., which ctest runs side by side.
function(ingot_add_sharded_test name program)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "LABELS;ENVIRONMENT")
  foreach(shard RANGE 1 ${INGOT_TEST_SHARDS})
    math(EXPR index "${shard} - 1")
    set(environment ${kernel_cache} ${arg_ENVIRONMENT}
        GTEST_TOTAL_SHARDS=${INGOT_TEST_SHARDS} GTEST_SHARD_INDEX=${index})
    add_test(NAME ${name}.${shard} COMMAND ${program} --gtest_brief=1)
    set_tests_properties(${name}.${shard} PROPERTIES
      ENVIRONMENT "${environment}" LABELS "${arg_LABELS}" SKIP_RETURN_CODE ${skipped_status})
  endforeach()
endfunction()

set(large_tests Large*)
set(numpy_tests *AgainstNumpy*:AsInNumpy.*:*MatchNumpy*)
set(layer_tests Masked*:Nn*:*Convolution*)
set(solver_tests Linalg.*:Fft.*)
# These only compose the core and the libraries, so the CPU runs them in its interpreter alone.
set(composed_tests Composed*:${solver_tests})
# Checks against finite differences make thousands of small kernels, which a GPU must compile.
set(derivative_tests Composed*Derivatives.*)
set(nvrtc_tests *CompileUnderNvrtc*)
set(tier_tests *SameBits*)
set(unit_filter INGOT_TIER=compiled GTEST_FILTER=-${large_tests}:${nvrtc_tests}:${tier_tests})
set(core_filter GTEST_FILTER=-${large_tests}:${numpy_tests}:${layer_tests}:${composed_tests})
set(layer_filter GTEST_FILTER=${layer_tests}-${large_tests})

ingot_add_sharded_test(unit ingot-unit-tests LABELS unit quick ENVIRONMENT ${unit_filter})
ingot_add_sharded_test(tiers ingot-unit-tests LABELS tiers ENVIRONMENT GTEST_FILTER=${tier_tests})
set(other_gpus *CompileUnderNvrtc/75:*CompileUnderNvrtc/100)
ingot_add_sharded_test(nvrtc ingot-unit-tests LABELS nvrtc ENVIRONMENT GTEST_FILTER=${nvrtc_tests}-${other_gpus})
ingot_add_sharded_test(nvrtc-others ingot-unit-tests LABELS nvrtc large ENVIRONMENT GTEST_FILTER=${other_gpus})
add_test(NAME unit-large COMMAND ingot-unit-tests --gtest_brief=1 --gtest_filter=${large_tests})
set_tests_properties(unit-large PROPERTIES ENVIRONMENT ${kernel_cache} LABELS "unit;large" RUN_SERIAL ON)
foreach(backend IN ITEMS cpu emulator gpu)
  set(here INGOT_TEST_BACKEND=${backend})
  # Lowered thresholds send the tests' small arrays through the kernels meant for large ones.
  set(tuned ${here} INGOT_TEST_SMALL_THRESHOLDS=1)
  ingot_add_sharded_test(${backend} ingot-behaviour-tests
    LABELS ${backend} ENVIRONMENT ${here} ${core_filter})
  ingot_add_sharded_test(${backend}-tuned ingot-behaviour-tests
    LABELS ${backend} tuned ENVIRONMENT ${tuned} ${core_filter})
  # The layers only compose the core, so one set of thresholds on each back end is enough.
  if(backend STREQUAL cpu)
    set(layer_setting ${here})
  else()
    set(layer_setting ${tuned})
  endif()
  ingot_add_sharded_test(${backend}-layers ingot-behaviour-tests
    LABELS ${backend} layers ENVIRONMENT ${layer_setting} ${layer_filter})
  ingot_add_sharded_test(${backend}-numpy ingot-behaviour-tests
    LABELS ${backend} numpy ENVIRONMENT ${tuned} GTEST_FILTER=${numpy_tests}-${large_tests})
  ingot_add_sharded_test(${backend}-random ingot-random-programs
    LABELS ${backend} random ENVIRONMENT ${tuned})
  ingot_add_sharded_test(${backend}-pairs ingot-behaviour-tests
    LABELS ${backend} numpy large ENVIRONMENT ${here} INGOT_TEST_ALL_PAIRS=1 GTEST_FILTER=${numpy_tests})
  # One at a time, since each may need most of the memory.
  add_test(NAME ${backend}-large COMMAND ingot-behaviour-tests --gtest_brief=1 --gtest_filter=${large_tests})
  set_tests_properties(${backend}-large PROPERTIES
    ENVIRONMENT "${kernel_cache};${here}" LABELS "${backend};large" RUN_SERIAL ON
    SKIP_RETURN_CODE ${skipped_status})
endforeach()
ingot_add_sharded_test(emulator-solvers ingot-behaviour-tests
  LABELS emulator ENVIRONMENT INGOT_TEST_BACKEND=emulator GTEST_FILTER=${solver_tests})
ingot_add_sharded_test(gpu-composed ingot-behaviour-tests
  LABELS gpu ENVIRONMENT INGOT_TEST_BACKEND=gpu GTEST_FILTER=${composed_tests}-${derivative_tests})
ingot_add_sharded_test(gpu-derivatives ingot-behaviour-tests
  LABELS gpu large ENVIRONMENT INGOT_TEST_BACKEND=gpu GTEST_FILTER=${derivative_tests})
ingot_add_sharded_test(gpu-no-cufft ingot-behaviour-tests
  LABELS gpu ENVIRONMENT INGOT_TEST_BACKEND=gpu INGOT_CUFFT=none GTEST_FILTER=Fft.Scales*:Fft.Has*)
# The interpreter waits for no compile, so it can afford every test at both sets of thresholds.
set(interpreted INGOT_TIER=interpreted)
foreach(lowering IN ITEMS 0 1)
  set(setting ${interpreted} INGOT_TEST_SMALL_THRESHOLDS=${lowering})
  ingot_add_sharded_test(interpreted-${lowering} ingot-behaviour-tests
    LABELS cpu interpreted ENVIRONMENT ${setting} GTEST_FILTER=-${large_tests})
  ingot_add_sharded_test(interpreted-random-${lowering} ingot-random-programs
    LABELS cpu interpreted random ENVIRONMENT ${setting} INGOT_TEST_PROGRAMS=200 INGOT_TEST_LOOPS=50)
endforeach()
ingot_add_sharded_test(interpreted-random-gradients ingot-random-programs LABELS cpu interpreted random
  ENVIRONMENT ${interpreted} INGOT_TEST_GRADIENTS=100 GTEST_FILTER=RandomGradients.*)
ingot_add_sharded_test(interpreted-no-fftw ingot-behaviour-tests
  LABELS cpu interpreted ENVIRONMENT ${interpreted} INGOT_FFTW=none GTEST_FILTER=Fft.*:ComposedFftDerivatives.*)
add_test(NAME interpreted-large COMMAND ingot-behaviour-tests --gtest_brief=1 --gtest_filter=${large_tests})
set_tests_properties(interpreted-large PROPERTIES
  ENVIRONMENT "${kernel_cache};${interpreted}" LABELS "cpu;interpreted;large" RUN_SERIAL ON)
foreach(shard RANGE 1 ${INGOT_TEST_SHARDS})
  set_property(TEST cpu.${shard} APPEND PROPERTY LABELS quick)
  ingot_log_messages(unit.${shard} cpu.${shard} cpu-layers.${shard} interpreted-0.${shard}
    emulator-tuned.${shard} emulator-layers.${shard})
endforeach()

# Clang compiles the kernels that rely most on a compiler's extensions, and some random programs.
find_program(INGOT_CLANG NAMES clang++-14 clang++)
if(INGOT_CLANG)
  set(with_clang INGOT_CXX=${INGOT_CLANG} INGOT_TEST_SMALL_THRESHOLDS=1)
  ingot_add_sharded_test(clang ingot-behaviour-tests
    LABELS clang ENVIRONMENT ${with_clang} GTEST_FILTER=ExactBits.*:TilesAndStrips.*:*HalfFloats*)
  ingot_add_sharded_test(clang-random ingot-random-programs
    LABELS clang random ENVIRONMENT ${with_clang} INGOT_TEST_PROGRAMS=8)
else()
  add_test(NAME clang COMMAND sh -c "echo 'Skipped, since there is no clang++' && exit ${skipped_status}")
  set_tests_properties(clang PROPERTIES LABELS clang SKIP_RETURN_CODE ${skipped_status})
endif()

include(sanitizers.cmake)
add_subdirectory(interop)
add_subdirectory(processes)

function(ingot_add_tool_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS tools ENVIRONMENT "${kernel_cache};CXX=${CMAKE_CXX_COMPILER}")
endfunction()

# Adds a program that runs the samples of some pages.
function(ingot_add_manual program)
  set(script ${PROJECT_SOURCE_DIR}/tests/manual.py)
  add_custom_command(OUTPUT manual.cpp DEPENDS ${script} ${ARGN}
    COMMAND ${Python3_EXECUTABLE} -B ${script} manual.cpp ${ARGN})
  add_executable(${program} ${CMAKE_CURRENT_BINARY_DIR}/manual.cpp)
  target_link_libraries(${program} ingot-test-support)
  # A sample may stop at a result, and may name its own thing as Ingot names another.
  target_compile_options(${program} PRIVATE -Wno-unused -Wno-shadow)
endfunction()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
list(FILTER pages EXCLUDE REGEX "/distributed\\.md$")  # It needs MPI, so dist runs it.
ingot_add_manual(ingot-manual ${pages})
ingot_add_tool_test(manual ingot-manual)

# A program that refers to each function of the public headers. Clang lists them.
if(INGOT_CLANG)
  file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/ingot/*.hpp)
  file(GLOB public_tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/ingot/*.def)
  if(NOT TARGET ingot::dist)
    list(FILTER public_headers EXCLUDE REGEX "/(dist|sharded_[a-z]+)\\.hpp$")
  endif()
  set(fmt_includes $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
  add_custom_command(OUTPUT every_function.cpp
    COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/every_function.py
            every_function.cpp ${INGOT_CLANG} "${fmt_includes}" ${public_headers}
    DEPENDS every_function.py ${public_headers} ${public_tables} VERBATIM)
  add_executable(ingot-every-function EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/every_function.cpp)
  target_link_libraries(ingot-every-function $<TARGET_NAME_IF_EXISTS:ingot-dist>)
  ingot_add_tool_test(every-function
    ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target ingot-every-function)
endif()

if(TARGET ingot::dist)
  add_subdirectory(dist)
endif()

if(INGOT_INSTALL AND PROJECT_IS_TOP_LEVEL)
  ingot_add_tool_test(consumer ${CMAKE_CURRENT_SOURCE_DIR}/consumer/run ${PROJECT_BINARY_DIR})
endif()
if(INGOT_TOOLS)
  ingot_add_tool_test(tools
    ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/tools.py ${PROJECT_BINARY_DIR})
  ingot_log_messages(tools)

  foreach(backend IN ITEMS cpu gpu)
    foreach(suite IN ITEMS Programs Models Everyday)
      string(TOLOWER bench-${suite}.${backend} name)
      add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B
        ${CMAKE_CURRENT_SOURCE_DIR}/whole_programs.py ${PROJECT_BINARY_DIR} ${backend} ${suite})
      set_tests_properties(${name} PROPERTIES
        LABELS "${backend};bench" ENVIRONMENT ${kernel_cache} SKIP_RETURN_CODE ${skipped_status})
    endforeach()
  endforeach()

  ingot_add_tool_test(bench-latency ingot-latency branching_loop branching_loop_with_reads many_draws)
  ingot_add_tool_test(bench-gradients ingot-gradients --small wave reaction)
  ingot_add_tool_test(bench-stencils ingot-stencils --small wave_2d jacobi_1d)

  # Every example checks its own answers. tools.py runs the demo, and gpt2.py gives that a model.
  get_directory_property(examples DIRECTORY ${PROJECT_SOURCE_DIR}/examples BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM examples ingot-demo ingot-gpt2)
  foreach(example IN LISTS examples)
    string(REPLACE ingot- example. name ${example})
    add_test(NAME ${name} COMMAND ${example} WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
    set_tests_properties(${name} PROPERTIES
      LABELS examples ENVIRONMENT ${kernel_cache} SKIP_RETURN_CODE ${skipped_status})
  endforeach()
  foreach(suite IN ITEMS Tiny Published)
    string(TOLOWER example.gpt2-${suite} name)
    add_test(NAME ${name} COMMAND ${Python3_EXECUTABLE} -B
      ${CMAKE_CURRENT_SOURCE_DIR}/gpt2.py $<TARGET_FILE:ingot-gpt2> ${suite})
    set_tests_properties(${name} PROPERTIES
      LABELS examples ENVIRONMENT ${kernel_cache} SKIP_RETURN_CODE ${skipped_status})
  endforeach()
endif()
