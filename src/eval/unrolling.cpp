#include "eval/unrolling.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "graph/composition.hpp"
#include "graph/operation.hpp"
#include "schedule/boxes.hpp"
#include "schedule/compile_cost.hpp"

namespace ingot::evaluation {
namespace {

using graph::Kind;
using graph::Node;

/// Roughly its share of a kernel's registers and instructions.
int weight_of(Kind kind, uint8_t code) {
  return kind == Kind::map ? 1 + info(static_cast<graph::Op>(code)).cost / 8 : 1;
}

/// Calls `visit` with the node, or with each of its steps, and with the dtype of their operands.
void for_each_operation(const Node& node, const auto& visit) {
  if (node.kind != Kind::composite) {
    return visit(node, node.input_count > 0 ? node.input(node.input_count - 1)->dtype : node.dtype);
  }
  const std::vector<graph::Wiring>& all = node.composition->instructions;
  for (const graph::Wiring& step : node.composition->steps())
    visit(step, step.input_count > 0 ? all[step.inputs().back()].dtype : step.dtype);
}

bool is_elementwise(const graph::Composition& composition) {
  return std::ranges::all_of(composition.steps(), [](const graph::Wiring& step) {
    return step.kind == Kind::map || step.kind == Kind::scalar;
  });
}

graph::SymLayout layout_of(const Node& node) {
  return graph::unpack_layout<graph::SymLayout>(node.parameters.words());
}

/// Whether each of the last few writes beneath `access` is just what it shows, or lies elsewhere.
bool lines_up_with_writes(const Node& access) {
  constexpr int most_writes = 4;
  const Node* write = access.input(0);
  for (int count = 0; count < most_writes && write->kind == Kind::update; ++count) {
    const bool is_same = access.kind == Kind::view &&
                         std::ranges::equal(access.parameters.words(), write->parameters.words());
    if (!is_same && schedule::may_meet(layout_of(access), layout_of(*write))) return false;
    write = write->input(0);
  }
  return true;
}

/// What an element of a value depends on, in the loop.
enum class Dependence : uint8_t { none, reduction, state };

class Body {
 public:
  Body(const Timeline& timeline, const Periodic& loop)
      : timeline_(timeline), loop_(loop), dependences_(loop.period) {}

  Unrolling run(const Target& target) && {
    int weight = 0;
    int compile_cost = 1;
    for (int phase = 0; phase < loop_.period; ++phase) {
      if (!fuses_across_turns(phase)) return {};
      for_each_operation(timeline_[second() + phase], [&](const auto& operation, Dtype operands) {
        weight += weight_of(operation.kind, operation.code);
        compile_cost += schedule::compile_cost(operation.kind, operation.code, operation.dtype,
                                               operands, target);
      });
    }
    const int fitting = schedule::most_compile_cost / compile_cost;
    if (writes_ == 0 && reductions_ == 0)
      return {std::max(1, std::min(shortest_loop / weight, fitting)), true};
    // Four turns of a sweep use up the sectors that a strided access fetches, and more were
    // measured to gain nothing. Reductions of the same data gain for as long as registers last.
    constexpr int most_reductions = 8;
    const int turns = std::min(
        {2 * shortest_loop / weight, fitting, reductions_ > 0 ? most_reductions / reductions_ : 4});
    return {static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(turns, 1))))};
  }

 private:
  /// The second turn stands for all, since its state comes from the first.
  int second() const { return loop_.begin + loop_.period; }

  Dependence dependence_of(const Node& input) const {
    const int position = timeline_.position_of(input);
    if (position < loop_.begin) return Dependence::none;
    return position < second() ? Dependence::state : dependences_[position - second()];
  }

  bool fuses_across_turns(int phase) {
    const Node& node = timeline_[second() + phase];
    if (node.size != timeline_[loop_.begin + phase].size) return false;
    Dependence& dependence = dependences_[phase];
    for (int index = 0; index < node.input_count; ++index) {
      dependence = std::max(dependence, dependence_of(*node.input(index)));
    }
    switch (node.kind) {
      case Kind::scatter:
      case Kind::call: return false;
      case Kind::update:
        ++writes_;
        dependence = Dependence::state;
        return lines_up_with_writes(node);
      case Kind::reduce:
        ++reductions_;
        return std::exchange(dependence, Dependence::reduction) == Dependence::none;
      case Kind::join: return dependence == Dependence::none;
      case Kind::view:
        if (node.input(0)->kind == Kind::update) return lines_up_with_writes(node);
        [[fallthrough]];
      case Kind::extend:
      case Kind::bitcast:
      case Kind::gather: return dependence_of(*node.input(0)) == Dependence::none;
      case Kind::composite:
        if (!is_elementwise(*node.composition)) return false;
        [[fallthrough]];
      default:
        // A reduction that is broadcast must end before anything goes on.
        return std::none_of(node.inputs, node.inputs + node.input_count,
                            [&](const graph::Use& use) {
                              return use.source->size < node.size &&
                                     dependence_of(*use.source) != Dependence::none &&
                                     (writes_ > 0 || reductions_ > 0);
                            });
    }
  }

  const Timeline& timeline_;
  const Periodic& loop_;
  std::vector<Dependence> dependences_;
  int writes_ = 0;
  int reductions_ = 0;
};

}  // namespace

Unrolling choose_unrolling(const Timeline& timeline, const Periodic& loop, const Target& target) {
  return Body(timeline, loop).run(target);
}

}  // namespace ingot::evaluation
