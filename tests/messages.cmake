# The test `messages` fails if an error message has no test. The tests that log what they check are
# its fixtures, so a run that includes it has them all, and any other run is not judged.

set(message_log ${PROJECT_BINARY_DIR}/messages)
set(check_messages
    ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/scripts/check_messages.py ${message_log})

# The named tests, of the calling directory, count towards `messages`.
function(ingot_log_messages)
  set_property(TEST ${ARGN} APPEND PROPERTY ENVIRONMENT INGOT_TEST_MESSAGE_DIR=${message_log})
  set_property(TEST ${ARGN} APPEND PROPERTY FIXTURES_REQUIRED empty-message-log)
  set_property(TEST ${ARGN} APPEND PROPERTY FIXTURES_SETUP full-message-log)
endfunction()

add_test(NAME start-message-log COMMAND ${check_messages} --start)
set_tests_properties(start-message-log PROPERTIES FIXTURES_SETUP empty-message-log)

add_test(NAME messages COMMAND ${check_messages} --without
  $<$<NOT:$<TARGET_EXISTS:ingot::dist>>:src/dist> $<$<NOT:$<BOOL:${INGOT_TOOLS}>>:tools>
  COMMAND_EXPAND_LISTS)
set_tests_properties(messages PROPERTIES FIXTURES_REQUIRED full-message-log)
