// Arrays as sets of their elements, whatever their shapes. Each function sorts, and gives its
// values in the order of sort(). All but isin() wait for the count of those. NaN equals nothing.
#pragma once

#include "ingot/array.hpp"

namespace ingot {

/// The different elements. Unlike unique(), it keeps every NaN, as do the next three.
Array unique_values(const Array& a);

/// What unique_counts() gives.
struct UniqueCounts {
  Array values;
  Array counts;  ///< How often each occurs, as int64.
};
UniqueCounts unique_counts(const Array& a);

/// What unique_inverse() gives.
struct UniqueInverse {
  Array values;
  Array inverse_indices;  ///< As int64, such that `values(inverse_indices)` equals the array.
};
UniqueInverse unique_inverse(const Array& a);

/// What unique_all() gives.
struct UniqueAll {
  Array values;
  Array indices;  ///< Where each first occurs in the flattened array, as int64.
  Array inverse_indices;
  Array counts;
};
UniqueAll unique_all(const Array& a);

/// Whether each of `elements` equals one of `set`.
Array isin(const Array& elements, const Array& set);

// ---- These take unique() of each operand, and give a dtype that holds both.

Array union1d(const Array& a, const Array& b);
Array intersect1d(const Array& a, const Array& b);
/// The elements that are in just one.
Array setxor1d(const Array& a, const Array& b);
/// The elements of `a` that are not in `b`, in the dtype of `a`.
Array setdiff1d(const Array& a, const Array& b);

}  // namespace ingot
