# Compiler settings for Ingot's own targets. None of them reaches a program that links Ingot.

get_property(ingot_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(PROJECT_IS_TOP_LEVEL AND NOT ingot_multi_config AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# With plain -Wshadow, g++ objects even to a scoped enumerator that shares a public name.
add_compile_options($<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # At -O3, g++ 12 reports overlaps inside std::string that cannot happen.
  add_compile_options(-Wno-restrict)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # With its usual heap, g++ spends up to a sixth of a unit's time collecting garbage.
  add_compile_options(--param=ggc-min-heapsize=524288)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)
    # Unoptimised code would otherwise compile and call each std::move and std::forward.
    add_compile_options(-ffold-simple-inlines)
  endif()
endif()
if(INGOT_WERROR)
  add_compile_options(-Werror)
endif()
# Host conversions and the tests' reference loops must round exactly as kernels do.
add_compile_options(-ffp-contract=off)

if(INGOT_BUILD_ACCELERATORS)
  find_program(INGOT_CCACHE ccache)
  if(INGOT_CCACHE)
    # Relative paths let checkouts share hits. The sloppiness is what precompiled headers need.
    set(CMAKE_CXX_COMPILER_LAUNCHER
        env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
        ${INGOT_CCACHE})
  endif()

  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=mold INGOT_HAS_MOLD)
  if(INGOT_HAS_MOLD)
    add_link_options(-fuse-ld=mold)
  endif()
endif()

# Most of a small file's time goes on the standard library's headers.
function(ingot_compile_as_one_unit target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD "${INGOT_UNITY_BUILD}" UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Compiles a target as the library is, with each folder of src as one unit.
function(ingot_compile_as_library target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    string(REPLACE "${PROJECT_SOURCE_DIR}/src/" "" path "${source}")
    if(NOT path STREQUAL source)
      string(REGEX REPLACE "/.*" "" folder ${path})
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder})
    endif()
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD "${INGOT_UNITY_BUILD}" UNITY_BUILD_MODE GROUP)
  # Inner loops are optimised in every kind of build. Under a sanitizer that only takes long.
  set(optimised $<$<NOT:$<BOOL:$<TARGET_PROPERTY:INGOT_SANITIZERS>>>:-O3>)
  # Code that is built from runtime_kernels/ takes the flags that kernels do: see host_compiler.cpp.
  list(FILTER sources INCLUDE REGEX "/src/(interpreter/[a-z0-9_]*_loops|.*/baseline)\\.cpp$")
  set_property(SOURCE ${sources} PROPERTY COMPILE_OPTIONS ${optimised} -fopenmp-simd
    -fno-tree-slp-vectorize -fno-math-errno -fno-trapping-math -fno-strict-aliasing -fwrapv -Wno-psabi)
  set(sorts ${PROJECT_SOURCE_DIR}/src/routines/sort)
  set_property(SOURCE ${sorts}/plain_key_loops.cpp ${sorts}/avx2_key_loops.cpp
    ${sorts}/avx512_key_loops.cpp PROPERTY COMPILE_OPTIONS ${optimised})
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    set_property(SOURCE ${sorts}/avx2_key_loops.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2 -mbmi2)
    set_property(SOURCE ${sorts}/avx512_key_loops.cpp APPEND PROPERTY COMPILE_OPTIONS
      -mavx512f -mavx512bw -mavx512dq -mavx512vl -mbmi2)
    set(folder ${PROJECT_SOURCE_DIR}/src/interpreter)
    set_property(SOURCE ${folder}/avx2_math_loops.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx2)
    set_property(SOURCE ${folder}/avx512_math_loops.cpp APPEND PROPERTY COMPILE_OPTIONS -mavx512f)
  endif()
  # g++ takes a scope guard's address in a thread-local for dangling, though the guard clears it.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-dangling-pointer>)
endfunction()
