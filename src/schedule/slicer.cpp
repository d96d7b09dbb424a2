#include "schedule/slicer.hpp"

namespace ingot::schedule {

InstructionId Slicer::operator()(const Slice& slice) {
  const auto [offset, shape, strides] = slice.layout.collapsed();
  std::vector<SymInt> numbers{offset};
  numbers.insert(numbers.end(), shape.begin(), shape.end());
  numbers.insert(numbers.end(), strides.begin(), strides.end());
  const auto [entry, is_new] = known_.try_emplace({slice.source, std::move(numbers)});
  if (is_new) {
    // It recurses, and a thread's stack may be small.
    constexpr int deepest = 64;
    ++depth_;
    entry->second = depth_ <= deepest ? make(slice) : editor_.view(slice.source, slice.layout);
    --depth_;
  }
  return entry->second;
}

InstructionId Slicer::make(const Slice& slice) {
  if (const std::optional<Slice> lower = forward_(slice)) return (*this)(*lower);
  const graph::Instruction source = editor_.program()[slice.source];
  if (source.kind != graph::Kind::map || source.size == 1 || !enters_(slice.source)) {
    return editor_.view(slice.source, slice.layout);
  }
  std::vector<InstructionId> inputs;
  for (const InstructionId input : source.inputs()) {
    const bool is_broadcast = editor_.program()[input].size == 1;
    inputs.push_back(is_broadcast ? input : (*this)({input, slice.layout}));
  }
  return editor_.operation_like(slice.source, element_count(slice.layout.shape), inputs);
}

}  // namespace ingot::schedule
