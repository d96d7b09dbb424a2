# Programs with a CUDA source of their own, for the examples and the tests.

# Adds the executable `name` from the .cu file `source`, if there is an nvcc to build it.
function(ingot_add_cuda_program name source)
  ingot_check_nvcc(cuda_version architectures)
  if(NOT cuda_version)
    return()
  endif()
  file(REAL_PATH "${INGOT_NVCC}" nvcc)
  cmake_path(GET nvcc PARENT_PATH folder)
  find_library(INGOT_CUDART cudart_static HINTS "${folder}/../lib64" "${folder}/../lib")
  if(NOT INGOT_CUDART)
    return()
  endif()

  ingot_nvcc_flags(flags ${architectures})
  set(object "${CMAKE_CURRENT_BINARY_DIR}/${name}.o")
  add_custom_command(
    OUTPUT "${object}"
    COMMAND "${INGOT_NVCC}" ${flags} -std=c++20
            "-I${PROJECT_SOURCE_DIR}/include" -MMD -MF "${object}.d"
            -c "${CMAKE_CURRENT_SOURCE_DIR}/${source}" -o "${object}"
    DEPENDS "${source}"
    DEPFILE "${object}.d"
    COMMENT "Building CUDA object ${source}"
    VERBATIM)
  add_executable(${name} "${object}")
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_link_libraries(${name}
    PRIVATE ingot::ingot "${INGOT_CUDART}" Threads::Threads ${CMAKE_DL_LIBS} rt)
endfunction()
