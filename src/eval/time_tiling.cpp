#include "eval/time_tiling.hpp"

#include <algorithm>
#include <bit>

#include "eval/evaluate.hpp"
#include "schedule/stencil/fields.hpp"
#include "schedule/stencil/roofline.hpp"

namespace ingot::evaluation {
namespace {

using graph::Node;
using graph::NodeRef;

constexpr size_t most_remembered = 1024;

uint64_t mixed(uint64_t hash, uint64_t word) {
  return std::rotl(hash, 7) * 0x9e3779b97f4a7c15 + word;
}

size_t first_root(const Cuts& cuts, size_t piece) {
  return piece > 0 ? cuts.pieces[piece - 1].end : 0;
}

int pieces_to_choose_from(const Cuts& cuts, size_t first) {
  int count = 1;
  while (count < most_tiled_turns && first + count < cuts.pieces.size() &&
         cuts.pieces[first + count].continues_loop) {
    ++count;
  }
  return count;
}

/// What is known of some pieces without tracing them.
uint64_t situation_of(const Cuts& cuts, size_t first) {
  const Piece& piece = cuts.pieces[first];
  return mixed(mixed(piece.stencil, pieces_to_choose_from(cuts, first)), piece.continues_loop);
}

/// Whether all that is outside the program only overwrites what the root `id` has written.
bool is_dead_write(const graph::Trace& trace, graph::InstructionId id) {
  const Node& write = trace.node(id);
  if (!trace.skeleton()[id].is_root || write.kind != graph::Kind::update || write.references > 1) {
    return false;
  }
  for (const graph::Use* use = write.first_use; use != nullptr; use = use->next) {
    const Node& user = *use->user;
    const bool overwrites = user.kind == write.kind && user.dtype == write.dtype &&
                            use == user.inputs &&
                            std::ranges::equal(user.parameters.words(), write.parameters.words());
    if (!overwrites && !trace.contains(user)) return false;
  }
  return true;
}

/// The longest chain of results of which each reads the last at a shift.
int steps_in(const graph::Skeleton& skeleton) {
  std::vector<int> steps;
  for (const graph::Wiring& instruction : skeleton.instructions) {
    int most = 0;
    for (const graph::InstructionId input : instruction.inputs()) {
      const graph::Kind kind = skeleton[input].kind;
      const bool is_shifted = kind == graph::Kind::view || kind == graph::Kind::extend;
      most = std::max(most, steps[input] + (is_shifted && instruction.kind == graph::Kind::map));
    }
    steps.push_back(most);
  }
  return std::ranges::max(steps);
}

TilingOffer offer_of(const graph::Trace& trace, int pieces, const Target& target) {
  uint64_t hash = mixed(mixed(trace.skeleton().hash(), pieces), target.compute_capability);
  hash = mixed(hash, trace.skeleton().time_tiling.dead_writes.size());
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    hash = mixed(mixed(hash, trace.size(id)), trace.skeleton()[id].escapes);
  }
  return {pieces, hash, trace.program()};
}

std::optional<Tiling> choose_among(const TilingOffers& offers, const Target& target) {
  std::optional<schedule::Step> best;
  int pieces = 1;
  for (const TilingOffer& offer : offers) {
    if (!offer.program.time_tiling.is_asked_for) continue;
    std::optional<schedule::Step> step = schedule::tile_in_time(offer.program, target);
    if (!step || (best && best->stencil->time / pieces <= step->stencil->time / offer.pieces))
      continue;
    best = std::move(step);
    pieces = offer.pieces;
  }
  if (!best || best->stencil->time * target.costs.least_tiling_gain >
                   pieces * schedule::untiled_time(offers.back().program, target)) {
    return std::nullopt;
  }
  Tiling tiling{pieces};
  for (const schedule::Output& output : best->outputs) {
    if (output.memory != schedule::Output::Memory::fresh) continue;
    tiling.fresh_bytes.push_back(output.bytes.hint());
  }
  return tiling;
}

}  // namespace

std::optional<Tiling> TimeTiler::best_of(
    const TilingOffers& offers, const Target& target,
    const std::function<void(const std::function<void()>&)>& step_aside) {
  if (offers.empty()) return std::nullopt;
  const uint64_t hash = offers.front().hash;
  if (const auto found = known_.find(hash); found != known_.end()) return found->second;
  std::optional<Tiling> tiling;
  step_aside([&] { tiling = choose_among(offers, target); });
  if (known_.size() >= most_remembered) known_.clear();
  return known_[hash] = std::move(tiling);
}

bool may_be_worth_tiling(const graph::Trace& trace, const Target& target) {
  int64_t bytes = 0;
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    if (!schedule::suits_a_stencil(trace.skeleton()[id])) return false;
    const Node& node = trace.node(id);
    // Sizes are added and scaled from here on, with no thought of overflow.
    if (trace.size(id) > int64_t{1} << 48) return false;
    if (node.is_pending()) continue;
    bytes += node.bytes();
    const auto address = reinterpret_cast<uintptr_t>(node.allocation->address());
    if (node.is_alias || address % graph::widest_access != 0) return false;
  }
  return bytes >= target.cached_bytes() && steps_in(trace.skeleton()) > 1;
}

void TimeTiler::note_refusal(Cuts& cuts, size_t first) {
  constexpr int pause = 64;
  if (pauses_.size() >= most_remembered) pauses_.clear();
  pauses_.try_emplace(situation_of(cuts, first), pause);
  // A loop's first turn may differ, so only a later one speaks for the rest.
  for (Piece& piece : std::span(cuts.pieces).subspan(first)) {
    if (!piece.continues_loop) break;
    piece.stencil = 0;
  }
}

TilingOffers TimeTiler::offers_for_pieces(Cuts& cuts, size_t first, const Target& target,
                                          graph::Trace& trace) {
  if (const auto pause = pauses_.find(situation_of(cuts, first)); pause != pauses_.end()) {
    if (--pause->second > 0) return {};
    pauses_.erase(pause);
  }
  TilingOffers offers;
  for (int count = pieces_to_choose_from(cuts, first); count > (offers.empty() ? 1 : 0);
       count -= count > 4 && count % 2 == 0 ? 2 : 1) {
    const size_t start = first_root(cuts, first);
    const auto own =
        std::span(cuts.roots).subspan(start, cuts.pieces[first + count - 1].end - start);
    // Another thread has overtaken this one. Without their readers, roots could not be let go of.
    if (!std::ranges::all_of(own, [](const NodeRef& root) { return root->is_pending(); }))
      return {};
    // The trace must not see the references to the roots between the turns.
    std::vector<Node*> nodes;
    for (const NodeRef& root : own) nodes.push_back(&*root);
    std::vector<NodeRef> roots = take_roots(cuts, first, count);
    trace_roots(roots, target, trace);
    if (count == 1 || ask_for_time_tiling(trace, target))
      offers.push_back(offer_of(trace, count, target));
    std::ranges::transform(nodes, own.begin(), [](Node* node) { return NodeRef(node); });
    if (!offers.empty() && known_.contains(offers.front().hash)) break;
  }
  return offers;
}

TilingOffers offers_for_program(graph::Trace& trace, const Target& target) {
  // Two steps that take turns with their arrays work in place, and should need no new memory.
  if (!may_be_worth_tiling(trace, target) || steps_in(trace.skeleton()) < 3) return {};
  ask_for_time_tiling(trace, target);
  TilingOffers offers{offer_of(trace, 1, target)};
  trace.set_time_tiling({});
  return offers;
}

bool ask_for_time_tiling(graph::Trace& trace, const Target& target) {
  if (!may_be_worth_tiling(trace, target)) return false;
  graph::TimeTiling tiling{.is_asked_for = true};
  for (graph::InstructionId id = 0; id < trace.skeleton().size(); ++id) {
    if (is_dead_write(trace, id)) tiling.dead_writes.push_back(id);
  }
  trace.set_time_tiling(std::move(tiling));
  return true;
}

std::vector<NodeRef> take_roots(Cuts& cuts, size_t first, int count) {
  const Piece& last = cuts.pieces[first + count - 1];
  std::vector<NodeRef> roots;
  for (size_t index = first_root(cuts, first); index < last.end; ++index) {
    NodeRef root = std::move(cuts.roots[index]);
    const bool is_in_last = index >= first_root(cuts, first + count - 1);
    const bool is_shown = root->references > 1 || root->use_count == 0;
    if (is_in_last || is_shown || cuts.last_uses[index] >= last.end_position) {
      roots.push_back(std::move(root));
    }
  }
  return roots;
}

}  // namespace ingot::evaluation
