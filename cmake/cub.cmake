# Builds the CUB part, a shared object with the CUDA runtime linked in, and embeds it in the library.
# CMake's CUDA language stays off, so a project that adds Ingot is free to set it up or not.

set(INGOT_CUDA_ARCHITECTURES 75 80 90 CACHE STRING
    "The GPUs that the CUB part is compiled for, oldest first; later ones use the last one's PTX")

# Sets `major` to the version of an nvcc that can build the part with this C++ compiler, or to 0.
function(ingot_check_nvcc major)
  set(${major} 0 PARENT_SCOPE)
  find_program(INGOT_NVCC nvcc HINTS ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT INGOT_NVCC)
    return()
  endif()
  set(compilers "${INGOT_NVCC};${CMAKE_CXX_COMPILER}")
  if(NOT compilers STREQUAL INGOT_NVCC_CHECKED)
    set(probe "${PROJECT_BINARY_DIR}/generated/probe.cu")
    file(WRITE "${probe}" "#include <cub/version.cuh>\nint main() {}\n")
    execute_process(COMMAND "${INGOT_NVCC}" -ccbin "${CMAKE_CXX_COMPILER}" "${probe}" -o "${probe}.out"
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    execute_process(COMMAND "${INGOT_NVCC}" --version OUTPUT_VARIABLE banner)
    if(failed OR NOT banner MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 12)
      return()
    endif()
    set(INGOT_NVCC_MAJOR ${CMAKE_MATCH_1} CACHE INTERNAL "")
    set(INGOT_NVCC_CHECKED "${compilers}" CACHE INTERNAL "")
  endif()
  set(${major} ${INGOT_NVCC_MAJOR} PARENT_SCOPE)
endfunction()

function(ingot_build_cub_part image)
  set(flags -ccbin "${CMAKE_CXX_COMPILER}" -Xcompiler=-fPIC,-fvisibility=hidden)
  foreach(architecture IN LISTS INGOT_CUDA_ARCHITECTURES)
    list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  list(GET INGOT_CUDA_ARCHITECTURES -1 newest)
  list(APPEND flags -gencode=arch=compute_${newest},code=compute_${newest})

  set(folder "${PROJECT_SOURCE_DIR}/src/runtime/cuda/cub")
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cuh" "${folder}/part.*")
  add_custom_command(
    OUTPUT "${image}"
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} "${INGOT_NVCC}" ${flags} -std=c++17 -O2 --threads=0
            --expt-relaxed-constexpr -Xfatbin=-compress-all -DNVTX_DISABLE
            "-I${PROJECT_SOURCE_DIR}/src" -c "${folder}/part.cu" -o "${image}.o"
    COMMAND "${INGOT_NVCC}" ${flags} -shared -Xlinker=-s,--exclude-libs=ALL "${image}.o" -o "${image}"
    DEPENDS ${sources} "${PROJECT_SOURCE_DIR}/src/codegen/library/order.hpp"
    COMMENT "Building the CUB part"
    VERBATIM)
endfunction()

function(ingot_embed_cub_part)
  set(cuda_major 0)
  if(INGOT_CUB)
    ingot_check_nvcc(cuda_major)
  endif()
  list(GET INGOT_CUDA_ARCHITECTURES 0 oldest_architecture)
  set(source "${PROJECT_BINARY_DIR}/generated/cub_image.cpp")
  set(include_image "")
  if(cuda_major)
    set(image "${PROJECT_BINARY_DIR}/generated/cub_part.so")
    ingot_build_cub_part("${image}")
    target_sources(ingot PRIVATE "${image}")
    set_property(SOURCE "${source}" PROPERTY OBJECT_DEPENDS "${image}")
    set(include_image ".incbin \"${image}\"")
  elseif(INGOT_CUB)
    message(STATUS "Ingot: no usable nvcc of CUDA 12 or later, so a GPU's arrays sort on the CPU")
  endif()
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cub_image.cpp.in" "${source}" @ONLY)
  target_sources(ingot PRIVATE "${source}")
endfunction()

ingot_embed_cub_part()
