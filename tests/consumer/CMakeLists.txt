# A user's project, which finds Ingot installed or fetches it from INGOT_GIT_URL.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(INGOT_GIT_URL)
  include(FetchContent)
  # A user needs only the first two arguments. The folders are laid out as in a checkout, so that
  # ccache knows the objects from there.
  FetchContent_Declare(ingot GIT_REPOSITORY ${INGOT_GIT_URL} GIT_TAG main
    SOURCE_DIR ${CMAKE_BINARY_DIR}/ingot BINARY_DIR ${CMAKE_BINARY_DIR}/ingot/build/dev
    PATCH_COMMAND ${CMAKE_COMMAND} -E make_directory build/dev)
  FetchContent_MakeAvailable(ingot)
else()
  find_package(ingot 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ingot::ingot)

if(WITH_DIST)
  find_package(ingot 0.1 REQUIRED COMPONENTS dist)
  add_executable(dist-consumer dist.cpp)
  target_link_libraries(dist-consumer PRIVATE ingot::dist)
endif()
