# The component `dist`: a library of its own, so that the core never depends on MPI.

if(NOT DEFINED MPI_CXX_SKIP_MPICXX)
  set(MPI_CXX_SKIP_MPICXX ON)
endif()
find_package(MPI 3 COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "Leaving out ingot::dist, since there is no MPI")
  return()
endif()

file(GLOB dist_sources CONFIGURE_DEPENDS src/dist/*.cpp)
add_library(ingot-dist ${dist_sources})
add_library(ingot::dist ALIAS ingot-dist)
ingot_compile_as_one_unit(ingot-dist)
set_target_properties(ingot-dist PROPERTIES
  EXPORT_NAME dist
  POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  INSTALL_RPATH $ORIGIN)
target_include_directories(ingot-dist PRIVATE src ${PROJECT_SOURCE_DIR})
target_link_libraries(ingot-dist PUBLIC ingot PRIVATE fmt::fmt MPI::MPI_CXX ${CMAKE_DL_LIBS})
