# A user's project, which finds Ingot installed or builds it from INGOT_SOURCE_DIR.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(INGOT_SOURCE_DIR)
  add_subdirectory(${INGOT_SOURCE_DIR} ingot)
else()
  find_package(ingot 0.1 REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE ingot::ingot)
