# Whole programs, on the file systems and with the libraries, limits and settings that users have.

add_executable(ingot-one-kernel one_kernel.cpp)
foreach(device IN ITEMS cpu cuda)
  add_test(NAME processes.${device} COMMAND ${Python3_EXECUTABLE} -B
    ${CMAKE_CURRENT_SOURCE_DIR}/cache.py $<TARGET_FILE:ingot-one-kernel> ${device})
  set_tests_properties(processes.${device} PROPERTIES
    LABELS processes SKIP_RETURN_CODE ${skipped_status})
endforeach()
set_property(TEST processes.cuda APPEND PROPERTY LABELS gpu)

add_executable(ingot-tier-scenarios tier_scenarios.cpp)
add_test(NAME processes.tiers COMMAND ${Python3_EXECUTABLE} -B
  ${CMAKE_CURRENT_SOURCE_DIR}/tiers.py $<TARGET_FILE:ingot-tier-scenarios>)
set_tests_properties(processes.tiers PROPERTIES LABELS processes)
ingot_log_messages(processes.tiers)

add_executable(ingot-scenarios scenarios.cpp)

add_library(ingot-hidden-plugin MODULE hidden_plugin.cpp)
file(CONFIGURE OUTPUT hidden_plugin.map CONTENT "{ global: add_up; local: *; };\n")
target_link_options(ingot-hidden-plugin PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/hidden_plugin.map)

add_executable(ingot-plugin-host plugin_host.cpp)
add_library(ingot-flexiblas MODULE flexiblas.cpp)
set_property(TARGET ingot-plugin-host ingot-flexiblas PROPERTY LINK_LIBRARIES ${CMAKE_DL_LIBS})

add_test(NAME processes.surroundings COMMAND ${Python3_EXECUTABLE} -B
  ${CMAKE_CURRENT_SOURCE_DIR}/surroundings.py ${CMAKE_CURRENT_BINARY_DIR} --verbose)
set_tests_properties(processes.surroundings PROPERTIES LABELS processes ENVIRONMENT ${kernel_cache})
ingot_log_messages(processes.surroundings)

if(INGOT_TOOLS)
  add_test(NAME processes.other-machines COMMAND ${Python3_EXECUTABLE} -B
    ${CMAKE_CURRENT_SOURCE_DIR}/other_machines.py $<TARGET_FILE:ingot-tool>)
  set_tests_properties(processes.other-machines PROPERTIES
    LABELS processes ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endif()
