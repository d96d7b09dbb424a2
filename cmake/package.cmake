# `cpack` packs an installation as a tarball and, where Debian's tools are installed, as a .deb.

set(CPACK_PACKAGE_NAME ingot)
set(CPACK_PACKAGE_VENDOR "The Ingot maintainers")
set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_VENDOR}" CACHE STRING "Who maintains the packages")
set(CPACK_PACKAGE_DESCRIPTION
    "The headers, the library, its CMake package and pkg-config file, and the ingot tool.")
set(CPACK_PACKAGE_FILE_NAME ingot-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_GENERATOR TGZ)

find_program(INGOT_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(INGOT_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The compiler builds the user's program, and then its CPU kernels while it runs.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfmt-dev, libicu-dev, libzip-dev, pkg-config")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++ (>= 4:12)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, libfftw3-double3, libfftw3-single3, libopenblas0, libopenmpi-dev")

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build|\\.git|\\.venv)/" "/__pycache__/" "/\\.[a-z]+_cache/")
set(CPACK_VERBATIM_VARIABLES ON)

include(CPack)
