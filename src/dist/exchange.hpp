// Moving rows of arrays between ranks. Everything is sent at the call, so the order of messages is
// that of the program, whatever each rank has evaluated. Only the rows that leave are evaluated.
// A data error in them travels beside them, from host to host, and spoils what arrives.
#pragma once

#include <span>
#include <vector>

#include "dist/shards.hpp"

namespace ingot::dist {

struct Parcel {
  int rank;
  Array rows;
};

/// Sends each parcel. Returns the rows that arrive, joined along `axis` in the order of `expected`.
/// They are otherwise like `model`, in shape, dtype and device.
Array exchange(const std::vector<Parcel>& parcels, std::span<const Part> expected,
               const Array& model, int axis);

/// Indices `to` of the result are those of the source that start at `from`.
struct Move {
  Range to;
  int64_t from;
};

/// This rank's block of an array that is split as `target` and made by `moves`, which cover it in
/// order. The rows that it has already stay lazy, and the result may be a view of them.
Array fetch(const Shards& source, const Partition& target, std::span<const Move> moves);

/// The same for the source's own values.
Array fetch(const Shards& source, const Partition& target);

/// All of an array that is split.
Array fetch_whole(const Shards& source);

/// This rank's block of an array that is split along another axis now.
Array fetch_across(const Shards& source, const Split& target);

}  // namespace ingot::dist
