// Stable sorts of rows: by CUB on a GPU, and by a vectorised quicksort on the CPU.
#pragma once

#include <span>

#include "routines/routine.hpp"
#include "routines/sort/arguments.hpp"

namespace ingot::routines {

/// The elements along the last axis of `a`, which is real, in order.
Array sort_rows(const Array& a);
/// The int64 positions that those had.
Array argsort_rows(const Array& a);

/// Moves the elements of `rows` to where those of sort_rows(a) came from.
Array unsorted(const Array& rows, const Array& a);

Ranking ranking_of(Dtype dtype);

/// The launch that sorts the rows of a call's first input into its result.
Launchable sort_launch(const Call& call, int64_t length, bool gives_positions);

bool run(const SortArguments& arguments, Backend& device);

/// It uses the process's threads, and takes its scratch memory from `cpu`. Given rising `ranks`, it
/// may stop once each has its element, with none greater before it and none less after it.
void sort_on_host(const SortArguments& sort, Backend& cpu, std::span<const int64_t> ranks = {});

}  // namespace ingot::routines
