#include "eval/periods.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

namespace ingot::evaluation {
namespace {

class LoopFinder {
 public:
  LoopFinder(std::span<const uint32_t> signatures, std::span<const int> node_counts,
             std::span<const Resumption> resumptions)
      : signatures_(signatures),
        node_counts_(node_counts),
        resumptions_(resumptions),
        next_(signatures.size(), size()) {
    link_repeats();
  }

  std::vector<Periodic> run() const {
    std::vector<Periodic> loops;
    for (int begin = 0; const auto found = first_loop(begin, size(), size());) {
      const auto [start, period, end] = *found;
      // What is cut must not depend on whether enough of an outer loop is in sight.
      const auto inner = first_loop(start, start + 2 * period, period / 3);
      if (!inner) loops.push_back(*found);
      begin = inner ? std::max(inner->begin, start + 1) : end;
    }
    return loops;
  }

 private:
  int size() const { return static_cast<int>(signatures_.size()); }

  /// Hash chains over windows of `shortest_repeat`, as LZ77 has them.
  void link_repeats() {
    constexpr int shift = 64 / shortest_repeat;
    const size_t buckets = std::bit_ceil(2 * signatures_.size() + 2);
    const int unused_bits = std::countl_zero(buckets) + 1;
    std::vector<int> latest(buckets, size());
    uint64_t window = 0;
    for (int position = size() - 1; position >= 0; --position) {
      window = (window << shift) + signatures_[position];
      int& bucket = latest[window * 0x9e3779b97f4a7c15 >> unused_bits];
      next_[position] = std::exchange(bucket, position);
    }
  }

  bool is_loop(const Periodic& run) const {
    const int nodes = node_counts_[run.end] - node_counts_[run.begin];
    if (nodes >= shortest_loop && run.length() >= 3 * run.period) return true;
    return std::ranges::any_of(resumptions_, [&](const Resumption& turn) {
      return turn.period == run.period && run.begin <= turn.position &&
             turn.position + 2 * run.period <= run.end;
    });
  }

  /// Of those that start first in [begin, end), the one with the shortest period.
  std::optional<Periodic> first_loop(int begin, int end, int longest_period) const {
    const uint32_t* const all = signatures_.data();
    for (int start = begin; start < end; ++start) {
      const int furthest = start + std::min(longest_period, (end - start) / 2);
      for (int next = next_[start]; next <= furthest; next = next_[next]) {
        // A run that starts earlier has been turned down already.
        if (start > begin && all[start - 1] == all[next - 1]) continue;
        const auto stop = std::mismatch(all + next, all + end, all + start).first - all;
        const Periodic run{start, next - start, static_cast<int>(stop)};
        if (is_loop(run)) return run;
      }
    }
    return std::nullopt;
  }

  std::span<const uint32_t> signatures_;
  std::span<const int> node_counts_;
  std::span<const Resumption> resumptions_;
  /// For each position, the next whose window may be the same, or size().
  std::vector<int> next_;
};

}  // namespace

std::vector<Periodic> find_loops(std::span<const uint32_t> signatures,
                                 std::span<const int> node_counts,
                                 std::span<const Resumption> resumptions) {
  return LoopFinder(signatures, node_counts, resumptions).run();
}

}  // namespace ingot::evaluation
