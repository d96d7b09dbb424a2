# Builds the CUB part, a shared object with the CUDA runtime linked in, and embeds it in the library.
# CMake's CUDA language stays off, so a project that adds Ingot is free to set it up or not.

set(INGOT_CUDA_ARCHITECTURES 70 75 80 90 100 110 120 CACHE STRING
    "The GPUs that the CUB part is compiled for, oldest first, as far as nvcc knows them")

# Sets `version` to that of an nvcc that can build the part with this C++ compiler, as 12040 for
# 12.4, or to 0. Sets `architectures` to those that are wanted and that it knows.
function(ingot_check_nvcc version architectures)
  set(${version} 0 PARENT_SCOPE)
  set(${architectures} "" PARENT_SCOPE)
  # scripts/setup puts one in .venv where the system has none that suits its GPU.
  file(GLOB wheels CONFIGURE_DEPENDS
       "${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/nvidia/cu13/bin")
  find_program(INGOT_NVCC nvcc HINTS ${wheels} ENV CUDA_HOME PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT INGOT_NVCC)
    return()
  endif()
  execute_process(COMMAND "${INGOT_NVCC}" --version OUTPUT_VARIABLE banner)
  if(NOT banner MATCHES "release ([0-9]+)\\.([0-9]+)" OR CMAKE_MATCH_1 LESS 12)
    return()
  endif()
  math(EXPR release "1000 * ${CMAKE_MATCH_1} + 10 * ${CMAKE_MATCH_2}")

  set(compilers "${INGOT_NVCC};${CMAKE_CXX_COMPILER}")
  if(NOT compilers STREQUAL INGOT_NVCC_CHECKED)
    set(probe "${PROJECT_BINARY_DIR}/generated/probe.cu")
    file(WRITE "${probe}" "#include <cub/version.cuh>\nint main() {}\n")
    ingot_nvcc_flags(flags)
    execute_process(COMMAND "${INGOT_NVCC}" ${flags} "${probe}" -o "${probe}.out"
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      return()
    endif()
    set(INGOT_NVCC_CHECKED "${compilers}" CACHE INTERNAL "")
  endif()

  execute_process(COMMAND "${INGOT_NVCC}" --list-gpu-code OUTPUT_VARIABLE codes)
  set(known "")
  foreach(architecture IN LISTS INGOT_CUDA_ARCHITECTURES)
    if(codes MATCHES "sm_${architecture}\n")
      list(APPEND known ${architecture})
    endif()
  endforeach()
  if(known)
    set(${version} ${release} PARENT_SCOPE)
    set(${architectures} ${known} PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to nvcc's flags for a cubin of each architecture that follows, and the last one's PTX.
function(ingot_nvcc_flags result)
  # A wheel's nvcc looks for the CUDA runtime in lib64, and the wheel has it in lib.
  file(REAL_PATH "${INGOT_NVCC}" nvcc)
  cmake_path(GET nvcc PARENT_PATH folder)
  set(flags -ccbin "${CMAKE_CXX_COMPILER}" "-L${folder}/../lib")
  foreach(architecture IN LISTS ARGN)
    list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  if(ARGN)
    list(GET ARGN -1 newest)
    list(APPEND flags -gencode=arch=compute_${newest},code=compute_${newest})
  endif()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()

# The architectures follow `image`.
function(ingot_build_cub_part image)
  ingot_nvcc_flags(flags ${ARGN})
  list(APPEND flags -Xcompiler=-fPIC,-fvisibility=hidden)

  set(folder "${PROJECT_SOURCE_DIR}/src/routines")
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*/*.cuh" "${folder}/*/arguments.hpp" "${folder}/cub/part.*")
  add_custom_command(
    OUTPUT "${image}"
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} "${INGOT_NVCC}" ${flags} -std=c++17 -O2 --threads=0
            --expt-relaxed-constexpr -Xfatbin=-compress-all -DNVTX_DISABLE
            "-I${PROJECT_SOURCE_DIR}/src" -c "${folder}/cub/part.cu" -o "${image}.o"
    COMMAND "${INGOT_NVCC}" ${flags} -shared -Xlinker=-s,--exclude-libs=ALL "${image}.o" -o "${image}"
    DEPENDS ${sources}
    COMMENT "Building the CUB part"
    VERBATIM)
endfunction()

function(ingot_embed_cub_part)
  set(cuda_version 0)
  set(architectures "")
  if(INGOT_CUB)
    ingot_check_nvcc(cuda_version architectures)
  endif()
  set(source "${PROJECT_BINARY_DIR}/generated/cub_image.cpp")
  set(include_image "")
  if(cuda_version)
    set(image "${PROJECT_BINARY_DIR}/generated/cub_part.so")
    ingot_build_cub_part("${image}" ${architectures})
    target_sources(ingot PRIVATE "${image}")
    set_property(SOURCE "${source}" PROPERTY OBJECT_DEPENDS "${image}")
    set(include_image ".incbin \"${image}\"")
  elseif(INGOT_CUB)
    message(STATUS "Ingot: no usable nvcc of CUDA 12 or later, so a GPU's sorts are slower")
  endif()
  list(JOIN architectures ", " architectures)
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cub_image.cpp.in" "${source}" @ONLY)
  target_sources(ingot PRIVATE "${source}")
endfunction()

ingot_embed_cub_part()
