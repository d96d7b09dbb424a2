# ingot::dist under mpirun, on this machine's shared memory and loopback interface alone.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ingot-dist-tests ${sources})
ingot_compile_as_one_unit(ingot-dist-tests)
target_link_libraries(ingot-dist-tests ingot::dist ingot-test-support MPI::MPI_CXX)
if(INGOT_CUDA_INCLUDE_DIR)
  target_include_directories(ingot-dist-tests SYSTEM PRIVATE ${INGOT_CUDA_INCLUDE_DIR})
endif()

# Runs the COMMAND on `ranks` ranks. A job that hangs fails by its time limit.
function(ingot_add_dist_test name ranks)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "FAILS_WITH" "COMMAND;ENVIRONMENT;LABELS")
  set(command ${CMAKE_CURRENT_SOURCE_DIR}/on_ranks ${ranks} ${arg_COMMAND})
  if(arg_FAILS_WITH)
    add_test(NAME dist.${name} COMMAND sh -c [["$@"; echo "status $?"]] sh ${command})
    set_tests_properties(dist.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${arg_FAILS_WITH}")
  else()
    add_test(NAME dist.${name} COMMAND ${command})
  endif()
  # One job at a time, so that each finds the kernels of the last.
  set_tests_properties(dist.${name} PROPERTIES
    ENVIRONMENT "${kernel_cache};MPIEXEC=${MPIEXEC_EXECUTABLE};${arg_ENVIRONMENT}"
    LABELS "dist;${arg_LABELS}" RESOURCE_LOCK dist TIMEOUT 600 SKIP_RETURN_CODE ${skipped_status})
endfunction()

function(ingot_add_dist_suites name backend transport ranks filter)
  ingot_add_dist_test(${name} ${ranks} LABELS ${ARGN}
    COMMAND $<TARGET_FILE:ingot-dist-tests> --gtest_brief=1 --gtest_filter=${filter}
    ENVIRONMENT INGOT_TEST_BACKEND=${backend} INGOT_TEST_TRANSPORT=${transport})
endfunction()

set(usual -Large*:OwnJob.*)
foreach(ranks RANGE 1 4)
  ingot_add_dist_suites(cpu.${ranks} cpu mpi ${ranks} ${usual})
  ingot_add_dist_suites(cpu-large.${ranks} cpu mpi ${ranks} Large* large)
  set_tests_properties(dist.cpu-large.${ranks} PROPERTIES TIMEOUT 3600)
endforeach()
# The emulator's kernels are compiled apart, so it gets the suites in which the device matters.
ingot_add_dist_suites(emulator.nccl emulator nccl 3 Channels.*:Movement.*:Halos.*)
ingot_add_dist_suites(emulator.staged emulator staged 2 Channels.*:Movement.*:Halos.*)
ingot_add_dist_suites(gpu.nccl gpu nccl 1 ${usual} gpu)
ingot_add_dist_suites(gpu.staged gpu staged 2 ${usual} gpu)

set(own_job $<TARGET_FILE:ingot-dist-tests> --gtest_filter=OwnJob.)
ingot_add_dist_test(communicator 4 COMMAND ${own_job}UsesTheProgramsCommunicator)
ingot_add_dist_test(uncaught 3 COMMAND ${own_job}EndsAtAnUncaughtError
  FAILS_WITH "rank 1: index: 7 is out of range for axis 0 of shape \\(3,\\).*status 1\n")
ingot_add_dist_test(exit 2 COMMAND ${own_job}EndsAtAFailingExit FAILS_WITH "giving up.*status 3\n")
ingot_add_dist_test(network 2 COMMAND ${own_job}EndsWhenNcclLosesTheNetwork
  ENVIRONMENT INGOT_TEST_BACKEND=emulator INGOT_TEST_TRANSPORT=nccl
  FAILS_WITH "rank 1: an exchange through NCCL failed: a network error.*status 1\n")

ingot_log_messages(dist.cpu.2 dist.emulator.nccl dist.communicator)

ingot_add_manual(ingot-dist-manual ${PROJECT_SOURCE_DIR}/docs/distributed.md)
target_link_libraries(ingot-dist-manual ingot::dist)
ingot_add_dist_test(manual 1 COMMAND $<TARGET_FILE:ingot-dist-manual>)

if(INGOT_TOOLS)
  ingot_add_dist_test(example 3 COMMAND $<TARGET_FILE:ingot-dist-heat>)
  ingot_add_dist_test(bench 2 COMMAND $<TARGET_FILE:ingot-dist-bench> 0.0001)
endif()
