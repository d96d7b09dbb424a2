cmake_minimum_required(VERSION 3.22)
project(ingot VERSION 0.1.0 LANGUAGES CXX)

option(INGOT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)

file(GLOB_RECURSE ingot_sources CONFIGURE_DEPENDS src/*.cpp)
add_library(ingot ${ingot_sources})
add_library(ingot::ingot ALIAS ingot)
target_compile_features(ingot PUBLIC cxx_std_20)
target_include_directories(ingot PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                 PRIVATE src ${PROJECT_SOURCE_DIR})
target_link_libraries(ingot PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

if(INGOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
