// Matrix products on the CPU, by the system's CBLAS.
#pragma once

#include <string>

#include "codegen/library/gemm.hpp"
#include "runtime/memory/memory_pool.hpp"

namespace ingot::runtime {

/// The first question loads the library.
bool cblas_is_present();
/// The file that it came from. Empty if there is none.
std::string cblas_path();

/// CBLAS has no 16-bit floats, so those are widened into memory from `pool`.
void cblas_gemm(const codegen::GemmArguments& arguments, MemoryPool& pool);

}  // namespace ingot::runtime
