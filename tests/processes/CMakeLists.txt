# Whole programs against the kernel cache, on the file systems and in the settings that users have.

add_executable(ingot-one-kernel one_kernel.cpp)
foreach(device IN ITEMS cpu cuda)
  add_test(NAME processes.${device} COMMAND ${Python3_EXECUTABLE} -B
    ${CMAKE_CURRENT_SOURCE_DIR}/cache.py $<TARGET_FILE:ingot-one-kernel> ${device})
  set_tests_properties(processes.${device} PROPERTIES
    LABELS processes SKIP_RETURN_CODE ${skipped_status})
endforeach()
set_property(TEST processes.cuda APPEND PROPERTY LABELS gpu)
