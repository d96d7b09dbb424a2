// Stable sorts of rows in host memory.
#pragma once

#include "codegen/library/order.hpp"
#include "runtime/backend.hpp"

namespace ingot::runtime {

/// It uses the process's threads, and takes its scratch memory from `cpu`.
void sort_on_host(const codegen::SortArguments& sort, Backend& cpu);

}  // namespace ingot::runtime
