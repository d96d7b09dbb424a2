// Finding and loading NVRTC. The signatures are those of nvrtc.h, and a test compares them with it.
#pragma once

#include <cstddef>
#include <string>

#include "runtime/cuda/toolkit.hpp"

namespace ingot::runtime::cuda {

/// Members are named as NVRTC's functions are. Each returns 0 for success.
struct Nvrtc {
  using Program = struct OpaqueProgram*;

  int (*version)(int* major, int* minor);
  const char* (*get_error_string)(int result);
  int (*get_num_supported_archs)(int* count);
  int (*get_supported_archs)(int* capabilities);
  int (*create_program)(Program* program, const char* text, const char* name, int header_count,
                        const char* const* header_texts, const char* const* header_names);
  int (*destroy_program)(Program* program);
  int (*compile_program)(Program program, int option_count, const char* const* options);
  int (*get_program_log_size)(Program program, size_t* bytes);
  int (*get_program_log)(Program program, char* log);
  int (*get_ptx_size)(Program program, size_t* bytes);
  int (*get_ptx)(Program program, char* ptx);
  int (*get_cubin_size)(Program program, size_t* bytes);
  int (*get_cubin)(Program program, char* cubin);
};

/// The path of an NVRTC whose major version is at most `newest_major`. Empty if there is none.
std::string find_nvrtc(int newest_major = newest_cuda);

/// The library stays loaded for ever. Throws CompileError.
Nvrtc load_nvrtc(const std::string& path);

}  // namespace ingot::runtime::cuda
