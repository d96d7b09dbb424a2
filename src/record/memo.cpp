#include "record/memo.hpp"

#include <algorithm>
#include <map>

#include "record/recording.hpp"

namespace ingot::record {

/// It has no steps if the composition cannot be copied.
struct Memo {
  /// A node, as plain data. The arguments are numbered first, and then the steps.
  struct Step {
    graph::Kind kind;
    uint8_t code;
    Dtype dtype;
    bool is_fast_math;
    int64_t size;
    Constant constant;
    graph::Parameters parameters;
    std::vector<int> inputs = {};
  };

  /// The last gives the result.
  std::vector<Step> steps;
  Shape shape;
  Device device = Device::cpu();
};

namespace {

using graph::Kind;
using graph::Node;
using graph::NodeRef;

struct KeyOrder {
  using is_transparent = void;
  bool operator()(graph::Words a, graph::Words b) const {
    return std::ranges::lexicographical_compare(a, b);
  }
};
using Memos = std::map<std::vector<int64_t>, std::shared_ptr<const Memo>, KeyOrder>;

/// They need the graph's Lock, and are never destroyed.
Memos& memos() {
  static auto* const all = new Memos;
  return *all;
}

/// The others hold memory, or are built in a way that depends on where their inputs are stored.
bool can_be_copied(const Node& node) {
  return node.is_pending() && node.kind != Kind::call && node.kind != Kind::bitcast &&
         !is_write(node.kind) && !node.function;
}

/// The nodes between `arguments` and `result`, in the order of their recording.
std::vector<Memo::Step> steps_between(std::vector<const Node*> nodes, const Node& result) {
  const auto first_step = std::ssize(nodes);
  const auto number_of = [&](const Node* node) {
    return std::ranges::find(nodes, node) - nodes.begin();
  };
  const auto reach = [&](const Node* node) {
    if (number_of(node) == std::ssize(nodes)) nodes.push_back(node);
  };
  reach(&result);
  for (auto next = first_step; next < std::ssize(nodes); ++next) {
    if (!can_be_copied(*nodes[next])) return {};
    for (const graph::Use& use : nodes[next]->input_uses()) reach(use.source);
  }
  std::ranges::sort(nodes.begin() + first_step, nodes.end(), {}, &Node::serial);

  std::vector<Memo::Step> steps;
  for (const Node* node : std::span(nodes).subspan(first_step)) {
    steps.push_back({node->kind, node->code, node->dtype, node->is_fast_math, node->size,
                     node->constant, node->parameters});
    for (const graph::Use& use : node->input_uses()) {
      steps.back().inputs.push_back(static_cast<int>(number_of(use.source)));
    }
  }
  return steps;
}

NodeRef make_step(const Memo::Step& step, const std::vector<NodeRef>& nodes) {
  const auto make = [&](auto&&... inputs) {
    return graph::make_node(step.kind, step.code, step.dtype, step.size, inputs...);
  };
  const std::vector<int>& numbers = step.inputs;
  if (numbers.empty()) return make();
  if (numbers.size() == 1) return make(*nodes[numbers[0]]);
  if (numbers.size() == 2) return make(*nodes[numbers[0]], *nodes[numbers[1]]);
  std::array<NodeRef, graph::most_inputs> inputs;
  std::ranges::transform(numbers, inputs.begin(), [&](int number) { return nodes[number]; });
  return make(std::span(inputs).first(numbers.size()));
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
  if (memo.steps.empty()) return std::nullopt;
  return recorded(memo.shape, [&] {
    std::vector<NodeRef> nodes;
    nodes.reserve(handle_count_ + memo.steps.size());
    for (size_t index = 0; index < handle_count_; ++index)
      nodes.push_back(read_full(*handles_[index]));
    for (const Memo::Step& step : memo.steps) {
      Node& node = *nodes.emplace_back(make_step(step, nodes));
      node.is_fast_math = step.is_fast_math;
      node.constant = step.constant;
      for (const int64_t word : step.parameters.words()) node.parameters.push_back(word);
    }
    return Result{std::move(nodes.back()), memo.device};
  });
}

Array MemoCall::placeholder(const Array& a) {
  return placeholders_.emplace_back(uninitialized(a.shape(), a.dtype(), a.device()));
}

std::shared_ptr<const Memo> MemoCall::remember(const Array& result) const {
  const Handle& handle = handle_of(result);
  const graph::Lock lock;
  std::vector<const Node*> arguments;
  arguments.reserve(placeholders_.size());
  for (const Array& a : placeholders_)
    arguments.push_back(detail::Access::raw(a)->storage->node.get());
  auto memo = std::make_shared<const Memo>(Memo{
      steps_between(std::move(arguments), *read_full(handle)), handle.layout.shape, handle.device});
  constexpr size_t most_memos = 512;
  if (memos().size() == most_memos) memos().clear();
  memos().try_emplace({key().begin(), key().end()}, memo);
  return memo;
}

}  // namespace ingot::record
