#include "record/memo.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/composition.hpp"
#include "record/calls.hpp"
#include "record/derivative.hpp"
#include "record/recording.hpp"

namespace ingot::record {

struct Memo {
  /// Null if it cannot be copied.
  graph::CompositionRef composition;
  Shape shape;
  Device device = Device::cpu();
};

namespace {

using graph::NodeRef;

struct KeyHash {
  using is_transparent = void;
  size_t operator()(graph::Words key) const {
    uint64_t hash = 0;
    for (const int64_t word : key) hash = (std::rotl(hash, 5) ^ word) * 0x9e3779b97f4a7c15;
    return hash;
  }
};
struct KeyEquality {
  using is_transparent = void;
  bool operator()(graph::Words a, graph::Words b) const { return std::ranges::equal(a, b); }
};
using Memos =
    std::unordered_map<std::vector<int64_t>, std::shared_ptr<const Memo>, KeyHash, KeyEquality>;

/// They need the graph's Lock, and are never destroyed.
Memos& memos() {
  static auto* const all = new Memos;
  return *all;
}

/// A tape must then see each step, unless they are the body of a function with a rule.
bool needs_derivatives(std::span<const NodeRef> arguments) {
  if (!is_taping()) return false;
  graph::show_new_nodes();
  return std::ranges::any_of(GradientTape::all_open(), [&](const auto& tape) {
    const auto is_active = [&](const NodeRef& node) { return tape->is_active(*node); };
    return !tape->place().body && std::ranges::any_of(arguments, is_active);
  });
}

}  // namespace

MemoCall::MemoCall(const void* site) {
  add(reinterpret_cast<intptr_t>(site));
  add(is_fast_math());
}

void MemoCall::add(const Array& a) {
  const Handle& handle = handle_of(a);
  handles_[handle_count_++] = &handle;
  has_plain_arrays_ &= !handle.is_weak() && element_count(handle.layout.shape) > 0;
  add(static_cast<int>(handle.dtype));
  add(handle.device.is_cpu() ? -1 : handle.device.index());
  add(handle.layout.shape);
}

void MemoCall::add(const Shape& shape) {
  add(rank(shape));
  for (const int64_t extent : shape) add(extent);
}

std::shared_ptr<const Memo> MemoCall::find() const {
  const graph::Lock lock;
  static const auto* const none = new std::shared_ptr(std::make_shared<const Memo>());
  if (!has_plain_arrays_ || evaluation::is_eager()) return *none;
  const auto found = memos().find(key());
  return found == memos().end() ? nullptr : found->second;
}

std::optional<Array> MemoCall::replay(const Memo& memo) const {
  if (!memo.composition) return std::nullopt;
  return recorded(memo.shape, [&] {
    std::array<NodeRef, most_arguments> nodes;
    for (size_t index = 0; index < handle_count_; ++index)
      nodes[index] = read_full(*handles_[index]);
    const auto arguments = std::span(nodes).first(handle_count_);
    const bool is_one_node = memo.composition->can_be_one_node && !needs_derivatives(arguments);
    return Result{is_one_node ? graph::make_composite(memo.composition, arguments)
                              : graph::make_steps(*memo.composition, arguments),
                  memo.device};
  });
}

Array MemoCall::placeholder(const Array& a) {
  return placeholders_.emplace_back(uninitialized(a.shape(), a.dtype(), a.device()));
}

std::shared_ptr<const Memo> MemoCall::remember(const Array& result) const {
  const Handle& handle = handle_of(result);
  const graph::Lock lock;
  std::vector<NodeRef> arguments;
  arguments.reserve(placeholders_.size());
  for (const Array& a : placeholders_) arguments.push_back(detail::Access::raw(a)->storage->node);
  auto memo = std::make_shared<const Memo>(Memo{
      graph::Composition::of(arguments, read_full(handle)), handle.layout.shape, handle.device});
  constexpr size_t most_memos = 512;
  if (memos().size() == most_memos) memos().clear();
  memos().try_emplace({key().begin(), key().end()}, memo);
  return memo;
}

}  // namespace ingot::record
