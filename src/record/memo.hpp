// Memoised recording, for compositions of many operations. The first call with some shapes and
// dtypes records the composition over placeholders. Every call then adds one composite node, and so
// skips all the handles, checks and broadcasting.
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

#include "record/handle.hpp"

namespace ingot::record {

struct Memo;

/// The arguments of a composition: its arrays, and a key made of all that it may depend on.
class MemoCall {
 public:
  static constexpr size_t most_arguments = 9;

  /// `site` stands for the composition.
  explicit MemoCall(const void* site);

  void add(const Array& a);
  void add(const Shape& shape);
  void add(double number) { add(std::bit_cast<int64_t>(number)); }
  void add(std::integral auto number) { key_[key_size_++] = number; }
  template <class Enum>
  requires std::is_enum_v<Enum>
  void add(Enum choice) { add(static_cast<int64_t>(choice)); }
  template <class T>
  void add(const std::optional<T>& optional) {
    add(optional.has_value());
    if (optional) add(*optional);
  }

  /// Null if no call like this one has been remembered.
  std::shared_ptr<const Memo> find() const;
  /// Nothing if the composition must be recorded in the usual way.
  std::optional<Array> replay(const Memo& memo) const;

  /// What stands in for the next argument.
  Array placeholder(const Array& a);
  std::optional<Array> placeholder(const std::optional<Array>& a) {
    return a ? std::optional(placeholder(*a)) : std::nullopt;
  }
  auto placeholder(const auto& other) { return other; }
  std::shared_ptr<const Memo> remember(const Array& result) const;

 private:
  std::span<const int64_t> key() const { return {key_.data(), key_size_}; }

  size_t key_size_ = 0;
  std::array<int64_t, (most_arguments + 1) * (Shape::max_dimensions + 4)> key_;
  size_t handle_count_ = 0;
  std::array<const Handle*, most_arguments> handles_;
  /// False for numbers and empty arrays, for which no placeholder can stand.
  bool has_plain_arrays_ = true;
  std::vector<Array> placeholders_;
};

/// `compose(arguments...)`, which must give a fresh array and do nothing else. Its value may depend
/// on the shapes, dtypes and devices of the arrays, but not on their strides.
template <class Compose, class... Arguments>
Array memoised(Compose compose, const Arguments&... arguments) {
  static_assert(std::is_empty_v<Compose>, "what it captured would be missing from the key");
  static_assert(sizeof...(Arguments) <= MemoCall::most_arguments);
  static char site = 0;
  MemoCall call(&site);
  (call.add(arguments), ...);
  std::shared_ptr<const Memo> memo = call.find();
  if (!memo) {
    const graph::OffTheRecord rehearsal;
    memo = call.remember(std::apply(compose, std::tuple{call.placeholder(arguments)...}));
  }
  std::optional<Array> result = call.replay(*memo);
  return result ? *std::move(result) : compose(arguments...);
}

}  // namespace ingot::record
