// Writes to arrays. Each goes to the graph, to the host's log or to shared memory, and keeps the
// host's copies coherent. `value` broadcasts to the target's shape, and is cast to its dtype as a
// record::Operand is. All of it is read before anything is written. A read-only target is a
// ValueError.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ingot/array.hpp"

namespace ingot::host {

/// Where several elements of `target` are one element of its storage, the last wins.
void assign(std::string_view operation, const Array& target, const Array& value);

/// The same, using `value` up. If nothing else shows it, shared memory takes it with no temporary.
void assign(std::string_view operation, const Array& target, Array&& value);

/// `target[mask] = value`, where `mask` broadcasts to the target too. Chosen elements that are one
/// element of the storage must get equal values. With no mask it is a plain assign().
struct Assignment {
  Array target;
  Array value;
  std::optional<Array> mask = {};
};
void assign(std::string_view operation, const Assignment& assignment);

/// Makes both writes or, if it throws, neither. The second must not read the first's target.
void assign_both(std::string_view operation, const Assignment& first, const Assignment& second);

/// Makes writes whose values and masks are no views of the targets, with no evaluation between them
/// but for shared memory. Only a failed launch of a copy into that can leave some of them made.
void assign_all(std::string_view operation, std::vector<Assignment> assignments);

/// Adds `value` to `target`; elements that are one element of its storage all add to it. Each sum
/// is made in `dtype`, which `value` is cast to instead. No element lies outside its parent.
void accumulate(std::string_view operation, const Array& target, const Array& value, Dtype dtype);

}  // namespace ingot::host
