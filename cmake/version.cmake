# Defines ingot::version(). Each build asks git again, and recompiles one file if the answer is new.

set(ingot_version_source ${PROJECT_BINARY_DIR}/generated/version.cpp)
add_custom_target(ingot-version
  COMMAND ${CMAKE_COMMAND} -DRELEASE=${PROJECT_VERSION} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}
          -DOUTPUT=${ingot_version_source} -P ${CMAKE_CURRENT_LIST_DIR}/write_version.cmake
  BYPRODUCTS ${ingot_version_source}
  COMMENT "Checking the git revision"
  VERBATIM)
target_sources(ingot PRIVATE ${ingot_version_source})
add_dependencies(ingot ingot-version)
