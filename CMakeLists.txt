cmake_minimum_required(VERSION 3.22)
project(ingot VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "NumPy-style arrays for C++20, fused into GPU and CPU kernels at run time")

option(INGOT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(INGOT_TOOLS "Build the benchmark and the examples" ${PROJECT_IS_TOP_LEVEL})
option(INGOT_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(INGOT_CUB "Build the GPU's sorts where nvcc is installed" ON)
option(INGOT_DIST "Build the component dist where MPI is installed" ON)
option(INGOT_UNITY_BUILD "Compile each folder as one unit, which is faster from clean" ON)
option(INGOT_WERROR "Treat compiler warnings as errors" OFF)
option(INGOT_BUILD_ACCELERATORS "Use ccache and mold where they are installed" OFF)

include(cmake/toolchain.cmake)

find_package(fmt REQUIRED)
find_package(nlohmann_json 3.8 REQUIRED)
find_package(Threads REQUIRED)
# Debian's CMake package for libzip demands programs that its libzip-dev does not install.
find_package(PkgConfig REQUIRED)
pkg_check_modules(INGOT_IO REQUIRED IMPORTED_TARGET icu-uc libzip>=1.7)

file(GLOB_RECURSE ingot_sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER ingot_sources EXCLUDE REGEX "/src/dist/[^/]*$")
add_library(ingot ${ingot_sources})
add_library(ingot::ingot ALIAS ingot)
ingot_compile_as_library(ingot)
set_target_properties(ingot PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  DEFINE_SYMBOL ""
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_compile_features(ingot PUBLIC cxx_std_20)
# Position-independent code may not otherwise inline the library's own functions.
target_compile_options(ingot PRIVATE -fno-semantic-interposition)
target_include_directories(ingot
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE src ${PROJECT_SOURCE_DIR})
target_link_libraries(ingot PRIVATE fmt::fmt Threads::Threads PkgConfig::INGOT_IO ${CMAKE_DL_LIBS})
# It is only headers, so a program that links an installed Ingot does not need it.
target_link_libraries(ingot PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

include(cmake/cub.cmake)
include(cmake/cuda_programs.cmake)
include(cmake/embed_kernels.cmake)
include(cmake/version.cmake)
if(INGOT_DIST)
  include(cmake/dist.cmake)
endif()

if(INGOT_INSTALL)
  include(cmake/install.cmake)
endif()
if(INGOT_TOOLS)
  add_subdirectory(examples)
  add_subdirectory(tools)
endif()
if(INGOT_TOOLS OR INGOT_TESTS)
  add_subdirectory(bench)
endif()
if(INGOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
