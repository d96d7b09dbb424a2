// Arrays as sets. A sort brings equal elements together, and a compaction takes one of each run.
#include "ingot/sets.hpp"

#include <algorithm>

#include "core/dtype.hpp"
#include "core/shape.hpp"
#include "eval/host_wait.hpp"
#include "host/assignment.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/indexing.hpp"
#include "ingot/order.hpp"
#include "ingot/scans.hpp"
#include "ops/arguments.hpp"
#include "record/primitives.hpp"
#include "routines/compress/compress.hpp"

namespace ingot {
namespace {

Array flat_elements(const Array& a) { return a.reshape({a.size()}); }

/// Whether each element of a sorted vector starts a run of equal ones. A NaN always does, unless
/// `merges_nans`.
Array starts_run(const Array& sorted, bool merges_nans = false) {
  const Array previous = roll(sorted, 1);
  Array is_new = sorted != previous;
  if (merges_nans && is_inexact(sorted.dtype())) is_new = is_new & !isnan(previous);
  return is_new | (record::iota(sorted.shape(), sorted.device()) == 0);
}

Array one_of_each_run(const Array& sorted, bool merges_nans) {
  return sorted.size() <= 1 ? sorted : routines::compress(sorted, starts_run(sorted, merges_nans));
}

/// The runs of equal elements in a sorted vector. It waits for their count.
class EqualRuns {
 public:
  EqualRuns(std::string_view operation, const Array& sorted)
      : operation_(operation), is_start_(starts_run(sorted)), starts_(flatnonzero(is_start_)) {}

  /// What `vector`, which is as long as the sorted one, has at the start of each.
  Array firsts(const Array& vector) const { return record::gather(operation_, vector, starts_); }

  Array lengths() const { return diff(starts_, 1, 0, {.append = is_start_.size()}); }

  /// The number of each element's run, at the position that it had before `order` sorted it.
  Array numbers_before(const Array& order) const {
    Array numbers = record::uninitialized(order.shape(), int64, order.device());
    host::assign(operation_, record::select(operation_, numbers, order, /*may_repeat=*/false),
                 cumsum(is_start_) - 1);
    return numbers;
  }

 private:
  std::string_view operation_;
  Array is_start_;
  Array starts_;
};

/// A result that the caller drops is never computed.
UniqueAll describe_unique(std::string_view operation, const Array& a) {
  const evaluation::HostCall call(operation);
  check_shape(operation, a.shape(), int64);
  const Array elements = flat_elements(a).copy();
  const Array order = argsort(elements);
  const EqualRuns runs(operation, record::gather(operation, elements, order));
  const Array firsts = runs.firsts(order);
  return {record::gather(operation, elements, firsts), firsts,
          runs.numbers_before(order).reshape(a.shape()), runs.lengths()};
}

/// The flattened operands of a set operation, on one device.
std::pair<Array, Array> operand_sets(std::string_view operation, const Array& a, const Array& b) {
  const Device device = ops::device_of_operands(operation, {a, b});
  return {flat_elements(ops::as_array_on(operation, a, device)),
          flat_elements(ops::as_array_on(operation, b, device))};
}

/// The different elements of each, sorted together: those of both are there twice.
Array merged_sets(std::string_view operation, const Array& a, const Array& b) {
  const auto [first, second] = operand_sets(operation, a, b);
  // Converting may make different integers equal, so it comes first.
  const Dtype dtype = result_type(a.dtype(), b.dtype());
  return sort(concatenate({unique(first.astype(dtype)), unique(second.astype(dtype))}));
}

}  // namespace

Array unique(const Array& a) {
  const evaluation::HostCall call("unique");
  return one_of_each_run(sort(a, _), /*merges_nans=*/true);
}

Array unique_values(const Array& a) {
  const evaluation::HostCall call("unique_values");
  return one_of_each_run(sort(a, _), /*merges_nans=*/false);
}

UniqueCounts unique_counts(const Array& a) {
  constexpr std::string_view operation = "unique_counts";
  const evaluation::HostCall call(operation);
  check_shape(operation, a.shape(), int64);
  const Array sorted = sort(a, _);
  const EqualRuns runs(operation, sorted);
  return {runs.firsts(sorted), runs.lengths()};
}

UniqueInverse unique_inverse(const Array& a) {
  const UniqueAll found = describe_unique("unique_inverse", a);
  return {found.values, found.inverse_indices};
}

UniqueAll unique_all(const Array& a) { return describe_unique("unique_all", a); }

Array isin(const Array& elements, const Array& set) {
  constexpr std::string_view operation = "isin";
  // Comparing all pairs fuses, and with so few on either side it is less work than a sort.
  constexpr int64_t few = 16;
  const auto [sought, members] = operand_sets(operation, elements, set);
  check_shape(operation, elements.shape(), int64);
  if (std::min(sought.size(), members.size()) <= few) {
    return any(sought(_, newaxis) == members, 1).reshape(elements.shape());
  }
  const Array sorted = sort(members);
  // Leaving out the last member keeps every position in range.
  const Array nearest = searchsorted(sorted(slice(_, -1)), sought);
  return (record::gather(operation, sorted, nearest) == sought).reshape(elements.shape());
}

Array union1d(const Array& a, const Array& b) {
  const evaluation::HostCall call("union1d");
  ops::check_same_device("union1d", a, b);
  return unique(concatenate({a, b}, _));
}

Array intersect1d(const Array& a, const Array& b) {
  const evaluation::HostCall call("intersect1d");
  const Array merged = merged_sets("intersect1d", a, b);
  return routines::compress(merged, !roll(starts_run(merged), -1));
}

Array setxor1d(const Array& a, const Array& b) {
  const evaluation::HostCall call("setxor1d");
  const Array merged = merged_sets("setxor1d", a, b);
  const Array is_start = starts_run(merged);
  return routines::compress(merged, is_start & roll(is_start, -1));
}

Array setdiff1d(const Array& a, const Array& b) {
  const evaluation::HostCall call("setdiff1d");
  const auto [first, second] = operand_sets("setdiff1d", a, b);
  const Array kept = unique(first);
  return routines::compress(kept, !isin(kept, second));
}

}  // namespace ingot
