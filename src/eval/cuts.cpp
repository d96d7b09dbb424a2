#include "eval/cuts.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <tuple>

#include "eval/periods.hpp"
#include "eval/stepwise.hpp"
#include "eval/timeline.hpp"
#include "eval/unrolling.hpp"
#include "graph/composition.hpp"
#include "schedule/stencil/fields.hpp"

namespace ingot::evaluation {
namespace {

using graph::Kind;
using graph::Node;

/// Code with no period is cut once so many nodes are pending.
constexpr int longest_backlog = 4096;
/// About as many operations as one kernel has room for.
constexpr int kernel_operations = 5 * shortest_loop;

bool is_index_map(const Node& node) {
  return node.kind == Kind::view || node.kind == Kind::extend || node.kind == Kind::bitcast;
}

bool suits_a_stencil(const Node& node) {
  if (node.kind != Kind::composite) return schedule::suits_a_stencil(node.kind);
  return std::ranges::all_of(node.composition->steps(), [](const graph::Wiring& step) {
    return schedule::suits_a_stencil(step.kind);
  });
}

class Cutter {
 public:
  Cutter(std::span<const graph::NodeRef> seeds, const Target& target, bool is_recording)
      : timeline_(seeds),
        target_(target),
        is_recording_(is_recording),
        is_needed_(timeline_.size()) {
    for (int position = 0, size = timeline_.size(); position < size; ++position) {
      Node& node = timeline_[position];
      node.backlog = std::min(node.backlog, shortest_loop);
      if (node.resumed_period != 0) resumptions_.push_back({position, node.resumed_period});
    }
  }

  Cuts run() && {
    for (const Periodic& loop :
         find_loops(timeline_.signatures(), timeline_.node_counts(), resumptions_)) {
      cut_loop(loop);
    }
    if (is_recording_ && timeline_.nodes_between(done_, timeline_.size()) >= longest_backlog) {
      const int end = aperiodic_cut();
      cut_irregular(end);
      add_piece(end, timeline_.size(), {.turns = 0});
    } else if (!is_recording_) {
      // What was asked for runs last, and only once all before it is sure to. Where a loop's last
      // piece has it, Evaluation sees to that.
      cut_irregular(timeline_.size() - 1);
    }
    return std::move(cuts_);
  }

 private:
  void cut_loop(const Periodic& loop) {
    const std::optional<int> first = first_turn(loop);
    if (!first) return;
    const int period = loop.period;
    const auto [unrolled, is_elementwise] = choose_unrolling(timeline_, loop, target_);
    const int64_t grid_bytes = unrolled == 1 ? bytes_of_grid_to_tile(loop) : 0;
    const bool may_be_tiled = grid_bytes > 0;
    // What is left of a loop that may go on must be long enough to be found again. Otherwise the
    // last turn stays to fuse with what follows, unless it may share a pass with those before.
    const bool may_go_on = is_recording_ && loop.end + 2 * period > timeline_.size();
    const int left = may_go_on ? std::max(3 * period, period + shortest_repeat)
                     : may_be_tiled && ends_with_state_alone(loop) ? 0
                                                                   : period;
    int turns = (loop.end - left - *first) / period;
    // Odd turns go singly, with a kernel that serves any count, unless that costs a pass for each.
    if (may_go_on || is_elementwise) turns -= turns % unrolled;
    // Time tiling then merges as many each time.
    if (may_go_on && may_be_tiled && turns > most_tiled_turns) turns -= turns % most_tiled_turns;
    const bool is_new = timeline_[*first].resumed_period != period;
    if (turns < (is_elementwise && is_new ? 2 * unrolled : 1)) return;

    cut_irregular(*first);
    // Tiles load their coefficients, rather than compute them for every pass.
    add_piece(*first, done_, {.turns = 0}, grid_bytes);
    const auto turn = timeline_.signatures().subspan(*first, period);
    const uint64_t stencil =
        may_be_tiled ? std::accumulate(turn.begin(), turn.end(), grid_bytes) : 0;
    for (int last = 0; turns > 0; turns -= last) {
      const int now = turns >= unrolled ? unrolled : 1;
      add_piece(done_ + now * period, loop.end,
                {.turns = now, .continues_loop = now == last, .stencil = stencil});
      last = now;
    }
    timeline_[*first].resumed_period = 0;
    if (done_ < loop.end) timeline_[done_].resumed_period = period;
  }

  /// Whether nothing follows the loop, and arrays show only what its turns hand on to each other.
  bool ends_with_state_alone(const Periodic& loop) const {
    if (loop.end < timeline_.size()) return false;
    const int last_turn = loop.end - loop.period;
    for (int position = last_turn; position < loop.end; ++position) {
      const Node& node = timeline_[position];
      if (node.references > 0 && !is_write(node.kind) &&
          last_use_through_views(position - loop.period) < last_turn) {
        return false;
      }
    }
    return true;
  }

  /// Of its largest array, if it may be a stencil and a few of those outgrow the caches; else 0.
  int64_t bytes_of_grid_to_tile(const Periodic& loop) const {
    int64_t largest = 0;
    for (int position = loop.begin; position < loop.begin + loop.period; ++position) {
      if (!suits_a_stencil(timeline_[position])) return 0;
      largest = std::max(largest, timeline_[position].bytes());
    }
    return largest >= target_.cached_bytes() / 4 ? largest : 0;
  }

  void cut_irregular(int end) {
    for (const Stretch stretch : find_irregular_stretches(timeline_, done_, end)) {
      add_piece(stretch.begin, done_, {.turns = 0});
      add_piece(stretch.end, timeline_.size(), {.turns = 0, .is_irregular = true});
    }
  }

  /// Where the first whole turn starts. There is none if the loop is better left whole.
  std::optional<int> first_turn(const Periodic& loop) const {
    for (const auto [position, period] : resumptions_) {
      if (period == loop.period && loop.begin <= position && position < loop.end) return position;
    }
    // Liveness in the second turn stands for all: a cut costs what lives across it.
    const int period = loop.period;
    const int second = loop.begin + period;
    std::vector<double> costs(2 * period + 1);
    std::vector<int> vast(2 * period + 1);
    for (int phase = 0; phase < period; ++phase) {
      const Node& node = timeline_[second + phase];
      if (is_stored_anyway(node) || is_passed_over(node)) continue;
      const int reach = last_use_through_views(second + phase);
      const int lifetime = std::min(reach - second - phase, period);
      constexpr double cost_of_any_store = 1024;
      const double cost = cost_of_any_store + static_cast<double>(node.bytes());
      const int is_vast = reach < loop.end && !is_affordable(node) ? 1 : 0;
      costs[phase + 1] += cost;
      costs[phase + 1 + lifetime] -= cost;
      vast[phase + 1] += is_vast;
      vast[phase + 1 + lifetime] -= is_vast;
    }
    std::partial_sum(costs.begin(), costs.end(), costs.begin());
    std::partial_sum(vast.begin(), vast.end(), vast.begin());
    for (int phase = 0; phase < period; ++phase) costs[phase] += costs[phase + period];
    const auto phase =
        static_cast<int>(std::min_element(costs.begin(), costs.begin() + period) - costs.begin());
    // A sum of all pairwise differences, a coordinate a turn, need never be stored if it is short.
    const bool stores_vast = vast[phase] + vast[phase + period] > 0;
    if (stores_vast && timeline_.nodes_between(loop.begin, loop.end) < kernel_operations)
      return std::nullopt;
    return loop.begin + phase;
  }

  static bool is_stored_anyway(const Node& node) {
    if (is_write(node.kind)) return true;
    for (const graph::Use* use = node.first_use; use != nullptr; use = use->next) {
      const Node& user = *use->user;
      const bool is_view_of_all = user.kind == Kind::view && user.size >= node.size;
      if (user.kind == Kind::call || (is_view_of_all && is_stored_anyway(user))) return true;
    }
    return false;
  }

  /// Whether it stays pending at a cut, and what it reads is stored instead.
  static bool is_passed_over(const Node& node) {
    if (node.input_count == 0) return true;
    if (!is_index_map(node)) return false;
    const Node& source = *node.input(0);
    if (!source.is_pending()) return true;
    // A chain of views must end somewhere.
    return is_index_map(source) ? node.size > source.size : 2 * node.size > source.size;
  }

  int last_use_through_views(int position) const {
    int last = timeline_.last_use(position);
    for (const graph::Use* use = timeline_[position].first_use; use != nullptr; use = use->next) {
      const int user = timeline_.position_of(*use->user);
      if (user >= 0 && is_passed_over(*use->user)) last = std::max(last, timeline_.last_use(user));
    }
    return last;
  }

  /// Content-defined, so that the cuts of a period too long to find still fall into step with it.
  int aperiodic_cut() const {
    const int size = timeline_.size();
    std::vector<double> vast_bytes(size + 2);
    for (int position = done_; position < size; ++position) {
      const Node& node = timeline_[position];
      if (is_affordable(node) || is_passed_over(node)) continue;
      vast_bytes[position + 1] += static_cast<double>(node.bytes());
      vast_bytes[last_use_through_views(position) + 1] -= static_cast<double>(node.bytes());
    }
    std::partial_sum(vast_bytes.begin(), vast_bytes.end(), vast_bytes.begin());
    std::tuple<double, uint64_t, int> best{std::numeric_limits<double>::infinity(), 0, 0};
    uint64_t window = 0;
    const std::span<const int> counts = timeline_.node_counts();
    const auto leaving = [&](int nodes) {
      return static_cast<int>(std::ranges::lower_bound(counts, counts[size] - nodes) -
                              counts.begin());
    };
    const int earliest = leaving(longest_backlog / 2);
    for (int end = earliest, stop = std::max(leaving(shortest_loop), earliest + 1); end < stop;
         ++end) {
      window = (window << 2U) + timeline_.signatures()[end - 1];
      best = std::min(best, {vast_bytes[end], window * 0x9e3779b97f4a7c15, end});
    }
    return std::get<int>(best);
  }

  /// Takes the nodes up to `end`. Those that are read before `state_end` are the state that the
  /// cut is there to store. Others are stored only where that is cheap and frees their sources, or
  /// if they take no more than `stored_bytes`.
  void add_piece(int end, int state_end, Piece piece, int64_t stored_bytes = 0) {
    const size_t first_root = cuts_.roots.size();
    for (int position = end - 1; position >= done_; --position) {
      Node& node = timeline_[position];
      const int last_use = timeline_.last_use(position);
      if (node.is_running) continue;
      if (last_use < end && is_needed_[position] == 0 && !is_kept(node, piece)) continue;
      const bool is_wanted = node.bytes() <= stored_bytes && !is_passed_over(node);
      if (is_wanted || is_worth_storing(node, state_end > end, last_use < state_end)) {
        cuts_.roots.emplace_back(&node);
        continue;
      }
      for (int index = 0; index < node.input_count; ++index) {
        const int input = timeline_.position_of(*node.input(index));
        if (input >= 0) is_needed_[input] = 1;
      }
    }
    std::reverse(cuts_.roots.begin() + static_cast<std::ptrdiff_t>(first_root), cuts_.roots.end());
    for (const graph::NodeRef& root : std::span(cuts_.roots).subspan(first_root)) {
      cuts_.last_uses.push_back(last_use_through_views(timeline_.position_of(*root)));
    }
    done_ = piece.end_position = end;
    piece.end = cuts_.roots.size();
    if (piece.end > first_root) cuts_.pieces.push_back(piece);
  }

  /// Whether an array shows it that is no mere temporary of the code before a loop.
  static bool is_kept(const Node& node, Piece piece) {
    return node.references > 0 &&
           (piece.turns > 0 || node.use_count == 0 || is_write(node.kind) || node.was_assigned);
  }

  static bool is_worth_storing(const Node& node, bool has_state, bool is_state) {
    if (is_write(node.kind) || node.kind == Kind::call) return true;
    if (is_passed_over(node)) return false;
    if (has_state) return is_state || is_affordable(node);
    // Before a loop, what reads no memory is left for the scheduler to weigh.
    return is_affordable(node) && node.largest_source_bytes > 0 && !is_index_map(node);
  }

  Timeline timeline_;
  const Target& target_;
  bool is_recording_;
  std::vector<Resumption> resumptions_;
  /// Whether a node that stays pending reads it.
  std::vector<uint8_t> is_needed_;
  /// The nodes before this are in pieces.
  int done_ = 0;
  Cuts cuts_;
};

}  // namespace

Cuts cut_before(std::span<const graph::NodeRef> roots, const Target& target) {
  int64_t backlog = 0;
  for (const graph::NodeRef& root : roots) backlog += root->backlog;
  return backlog < shortest_loop ? Cuts() : Cutter(roots, target, /*is_recording=*/false).run();
}

Cuts cut_backlog(const graph::NodeRef& latest, const Target& target) {
  return Cutter({&latest, 1}, target, /*is_recording=*/true).run();
}

}  // namespace ingot::evaluation
