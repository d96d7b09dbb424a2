#include "record/dependence.hpp"

#include "graph/operation.hpp"
#include "graph/routine.hpp"

namespace ingot::record {
namespace {

using graph::Kind;
using graph::Node;
using graph::Slopes;

/// Null for the kinds that have no table.
const Slopes* slopes_of(const Node& node) {
  if (node.kind == Kind::map) return &info(static_cast<graph::Op>(node.code)).slopes;
  if (node.kind == Kind::reduce) return &info(static_cast<graph::Reducer>(node.code)).slopes;
  return nullptr;
}

Dependence by_row(const Slopes& slopes, unsigned active) {
  if (slopes.is_missing) return {.inputs = active, .is_opaque = true};
  Dependence dependence;
  for (int index = 0; index < Slopes::most_operands; ++index) {
    if ((active >> index & 1U) == 0 || slopes.is_flat[index]) continue;
    dependence.inputs |= 1U << index;
    dependence.reads |= slopes.reads[index] & ~Slopes::result_bit;
    dependence.reads_result |= (slopes.reads[index] & Slopes::result_bit) != 0;
  }
  return dependence;
}

/// The parts of a complex number are no mere bits of it.
bool exposes_bits(const Node& node, unsigned active) {
  if (node.kind == Kind::call) {
    return !graph::unpack_invocation(node.parameters.words()).result_starts.empty();
  }
  return (node.kind == Kind::bitcast || is_write(node.kind)) && (active & 1U) != 0 &&
         real_dtype(node.input(0)->dtype) != real_dtype(node.dtype);
}

bool reads_active_bits(const Node& node, unsigned active) {
  for (int index = 0; index < node.input_count; ++index) {
    if ((active >> index & 1U) != 0 && !is_inexact(node.input(index)->dtype)) return true;
  }
  return false;
}

}  // namespace

Dependence dependence_of(const Node& node, unsigned active) {
  const bool is_detached =
      node.kind == Kind::view && node.code == static_cast<uint8_t>(graph::StandIn::detached);
  // A choice or an index is piecewise constant, whatever it is made from.
  if (active == 0 || is_detached || node.dtype == bool_ || node.kind == Kind::offset) return {};
  if (exposes_bits(node, active) || reads_active_bits(node, active)) {
    return {.inputs = active, .is_opaque = true};
  }
  if (!is_inexact(node.dtype)) return {};
  if (const Slopes* slopes = slopes_of(node)) return by_row(*slopes, active);
  const bool has_positions = node.kind == Kind::gather || node.kind == Kind::scatter;
  return {.inputs = active,
          .is_opaque = node.kind == Kind::call,
          .reads = has_positions ? 1U << (node.input_count - 1) : 0};
}

std::optional<std::string> name_of_opaque(const Node& node) {
  if (node.function) return "the kernel " + graph::user_function(*node.function).name;
  if (node.kind == Kind::call) {
    return std::string(graph::unpack_invocation(node.parameters.words()).routine->name);
  }
  const Slopes* slopes = slopes_of(node);
  if (slopes == nullptr || !slopes->is_missing) return std::nullopt;
  return std::string(node.kind == Kind::map ? info(static_cast<graph::Op>(node.code)).name
                                            : info(static_cast<graph::Reducer>(node.code)).name);
}

}  // namespace ingot::record
