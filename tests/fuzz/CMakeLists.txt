# The fuzzer: a project of its own, since it needs clang and an instrumented library.
# scripts/fuzz builds and runs it.
cmake_minimum_required(VERSION 3.22)
project(ingot-fuzz LANGUAGES CXX)

add_compile_options(-gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
set(INGOT_CUB OFF CACHE BOOL "" FORCE)
add_subdirectory(../.. ingot EXCLUDE_FROM_ALL)
find_package(fmt REQUIRED)
add_subdirectory(targets)

# Only the parsers are optimised and guide the search, which keeps the build short.
set(src ${ingot_SOURCE_DIR}/src)
file(GLOB parsers CONFIGURE_DEPENDS ${src}/io/*.cpp ${src}/io/table/*.cpp
  ${src}/ops/products/einsum.cpp
  ${src}/ops/products/contraction*.cpp ${src}/runtime/cache/*.cpp ${src}/runtime/os/environment.cpp)
set_property(SOURCE ${parsers} TARGET_DIRECTORY ingot PROPERTY HEADER_FILE_ONLY ON)
add_library(ingot-parsers OBJECT ${parsers})
ingot_compile_as_one_unit(ingot-parsers)
target_link_libraries(ingot-parsers PRIVATE ingot-fuzz-targets)
target_include_directories(ingot-parsers PRIVATE $<TARGET_PROPERTY:ingot,INCLUDE_DIRECTORIES>)
foreach(target IN ITEMS ingot-parsers ingot-fuzz-targets)
  target_compile_options(${target} PRIVATE -O1 -fsanitize=fuzzer-no-link)
endforeach()

add_executable(ingot-fuzz main.cpp)
target_link_libraries(ingot-fuzz PRIVATE ingot-parsers ingot-fuzz-targets)
target_link_options(ingot-fuzz PRIVATE -fsanitize=address,undefined,fuzzer)
