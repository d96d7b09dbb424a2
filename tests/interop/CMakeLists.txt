# Ingot beside other code: a hand-written CUDA kernel, and NumPy and PyTorch through DLPack.

function(ingot_add_interop_test name)
  add_test(NAME interop.${name} COMMAND ${ARGN})
  set_tests_properties(interop.${name} PROPERTIES
    LABELS interop ENVIRONMENT "${kernel_cache};INGOT_TEST_BACKEND=gpu"
    SKIP_RETURN_CODE ${skipped_status})
endfunction()

ingot_add_test_object(ingot-cuda-tests-object cuda.cpp)
ingot_add_cuda_program(ingot-cuda-tests other_code.cu)
if(TARGET ingot-cuda-tests)
  target_link_libraries(ingot-cuda-tests
    PRIVATE ingot-cuda-tests-object ingot-test-main ingot-test-support)
  ingot_add_interop_test(cuda ingot-cuda-tests)
else()
  ingot_add_interop_test(cuda sh -c "echo 'Skipped, since there is no nvcc' && exit ${skipped_status}")
endif()

add_library(ingot-dlpack-bridge MODULE dlpack_bridge.cpp)
foreach(peer IN ITEMS numpy torch-cpu torch-cuda)
  ingot_add_interop_test(${peer} ${Python3_EXECUTABLE} -B
    ${CMAKE_CURRENT_SOURCE_DIR}/dlpack_peers.py $<TARGET_FILE:ingot-dlpack-bridge> ${peer})
endforeach()
