# A user's project, which finds Ingot installed or fetches it from INGOT_GIT_URL.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(INGOT_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(ingot GIT_REPOSITORY ${INGOT_GIT_URL} GIT_TAG main)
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
