# Each file is a program: demo.cpp is ingot-demo. The tests run each with no arguments, but
# for gpt2. It exits with 0 if its answers are right, and with 77 if it needs a GPU and there is none.
find_package(ZLIB REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(ingot-${name} ${source})
  target_link_libraries(ingot-${name} PRIVATE ingot::ingot ZLIB::ZLIB)  # For picture.hpp.
  # Their time goes into generated kernels, so optimising them would only slow the build.
  target_compile_options(ingot-${name} PRIVATE -O0)
  set_target_properties(ingot-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

ingot_add_cuda_program(ingot-cuda_interop cuda_interop.cu)
if(TARGET ingot-cuda_interop)
  set_target_properties(ingot-cuda_interop PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

if(TARGET ingot::dist)
  add_subdirectory(dist)
endif()
