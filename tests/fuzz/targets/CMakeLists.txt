# What the fuzzer drives and the unit tests replay.

find_package(ZLIB REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
set(tool_parsers ${ingot_SOURCE_DIR}/tools/archive_format.cpp ${ingot_SOURCE_DIR}/tools/binary.cpp)
add_library(ingot-fuzz-targets STATIC ${sources} ${tool_parsers})
ingot_compile_as_one_unit(ingot-fuzz-targets)
# They stay objects of their own, so that sanitized ones can replace them.
set_property(SOURCE ${tool_parsers} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(ingot-fuzz-targets PUBLIC
  ${ingot_SOURCE_DIR}/src ${ingot_SOURCE_DIR} ${ingot_SOURCE_DIR}/tests)
target_link_libraries(ingot-fuzz-targets PUBLIC ingot::ingot fmt::fmt ZLIB::ZLIB)
