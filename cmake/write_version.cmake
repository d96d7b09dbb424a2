# Writes OUTPUT from version.cpp.in, leaving it untouched if RELEASE and the revision are the same.

# A copy of the sources inside another project must not report that project's revision.
if(EXISTS ${SOURCE_DIR}/.git)
  execute_process(COMMAND git describe --tags --always --dirty
                  WORKING_DIRECTORY ${SOURCE_DIR} OUTPUT_VARIABLE REVISION
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if("${REVISION}" STREQUAL "")
  set(REVISION unknown)
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/version.cpp.in ${OUTPUT} @ONLY)
