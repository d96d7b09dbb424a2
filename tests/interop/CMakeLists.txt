# Ingot beside other code: a hand-written CUDA kernel, NumPy and PyTorch through DLPack, and a plugin.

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

# One source as a program and as a plugin, on the default device. With no cache, both compile.
add_library(ingot-global-arrays-object OBJECT global_arrays.cpp)
set_target_properties(ingot-global-arrays-object PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_executable(ingot-global-arrays $<TARGET_OBJECTS:ingot-global-arrays-object>)
add_library(ingot-global-arrays-plugin MODULE $<TARGET_OBJECTS:ingot-global-arrays-object>)
ingot_add_interop_test(globals ingot-global-arrays)
ingot_add_interop_test(plugin ${Python3_EXECUTABLE} -B
  ${CMAKE_CURRENT_SOURCE_DIR}/open_plugin.py $<TARGET_FILE:ingot-global-arrays-plugin>)
set_tests_properties(interop.globals interop.plugin PROPERTIES
  ENVIRONMENT INGOT_CACHE_DIR=/dev/null/absent TIMEOUT 120)
