# Installs the library with a CMake package and a pkg-config file. Both can be moved afterwards.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ingot)

install(TARGETS ingot EXPORT ingot-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ingot TYPE INCLUDE)

install(EXPORT ingot-targets NAMESPACE ingot:: DESTINATION ${package_dir})
if(TARGET ingot-dist)
  install(TARGETS ingot-dist EXPORT ingot-dist-targets)
  install(EXPORT ingot-dist-targets NAMESPACE ingot:: DESTINATION ${package_dir})
endif()
configure_file(cmake/ingot-config.cmake.in ingot-config.cmake @ONLY)
write_basic_package_version_file(ingot-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ingot-config.cmake
              ${PROJECT_BINARY_DIR}/ingot-config-version.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# A program that links the static library must link its dependencies too.
if(BUILD_SHARED_LIBS)
  set(requires_field Requires.private)
else()
  set(requires_field Requires)
endif()
configure_file(cmake/ingot.pc.in ingot.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ingot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# A project that adds Ingot keeps CPack for itself.
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/package.cmake)
endif()
