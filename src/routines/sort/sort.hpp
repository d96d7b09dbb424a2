// Stable sorts of rows: by CUB on a GPU, and by a radix sort on the CPU.
#pragma once

#include "routines/routine.hpp"
#include "routines/sort/arguments.hpp"

namespace ingot::routines {

/// The elements along the last axis of `a`, which is real, in order.
Array sort_rows(const Array& a);
/// The int64 positions that those had.
Array argsort_rows(const Array& a);

bool run(const SortArguments& arguments, Backend& device);

/// It uses the process's threads, and takes its scratch memory from `cpu`.
void sort_on_host(const SortArguments& sort, Backend& cpu);

}  // namespace ingot::routines
