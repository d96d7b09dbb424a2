#include "schedule/gpu_mapping.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "schedule/rows.hpp"
#include "schedule/traffic.hpp"

namespace ingot::schedule {
namespace {

constexpr int warp = 32;
constexpr int usual_block = 256;
constexpr int largest_block = 1024;
constexpr int threads_per_multiprocessor = 2048;
constexpr int cache_line_bytes = 128;
/// The elements of one value that a thread can hold beside its other values.
constexpr int most_lanes = 32;
/// The bytes that a thread takes in between two costly merges.
constexpr int longest_chunk = 32;

int ceil_pow2(int64_t count, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<uint64_t>(std::clamp<int64_t>(count, 1, most))));
}

int floor_pow2(int64_t count, int most) {
  return static_cast<int>(
      std::bit_floor(static_cast<uint64_t>(std::clamp<int64_t>(count, 1, most))));
}

class GpuMapper {
 public:
  GpuMapper(const Kernel& kernel, const Target& target)
      : kernel_(kernel), target_(target), traffic_(kernel) {
    const int64_t points = kernel.most_points();
    mapping_.axes.resize(kernel.extents.size());
    mapping_.is_specialized = points >= target.specialized_points;
    mapping_.is_tuned = points >= target.tuned_points;
    for (const int axis : traffic_.axes_by_speed()) {
      (contains(kernel.reduced, axis) ? reduced() : kept()).push_back(axis);
    }
    // Short rows are summed in index order, however they lie in memory.
    if (kernel.has_short_rows()) std::sort(reduced().rbegin(), reduced().rend());
  }

  GpuMapping run() && {
    unroll_nested_axes();
    if (kernel_.reduced == 0) {
      if (mapping_.is_tuned && !kept().empty()) map_elementwise();
    } else if (gives_each_row_one_thread()) {
      if (mapping_.is_tuned) map_short_rows();
    } else if (const std::optional<int> crossed = crossed_axis()) {
      map_crossed_rows(*crossed);
    } else if (!mapping_.is_tuned || contains(kernel_.reduced, fastest())) {
      map_rows();
    } else if (has_few_narrow_columns()) {
      map_narrow_columns();
    } else {
      map_columns();
    }
    const int tile_threads = mapping_.block_threads();
    if (!kept().empty()) mapping_.tiles_per_block = std::max(1, usual_block / tile_threads);
    split_long_rows();
    return std::move(mapping_);
  }

 private:
  std::vector<int>& kept() { return mapping_.kept_order; }
  std::vector<int>& reduced() { return mapping_.reduced_order; }
  AxisTiling& tiling(int axis) { return mapping_.axes[axis]; }
  int64_t extent(int axis) const { return kernel_.extents[axis]; }
  int64_t runs(int axis) { return ceil_div(extent(axis), tiling(axis).vector); }
  int fastest() const { return traffic_.axes_by_speed().front(); }
  int64_t threads_to_fill() const {
    return int64_t{target_.multiprocessors} * threads_per_multiprocessor;
  }
  bool has_wide_states() const {
    return std::ranges::any_of(kernel_.values, [](const Value& value) {
      return value.kind == Value::Kind::reduce &&
             value.reducer() >= graph::Reducer::squared_deviations;
    });
  }
  /// Merging the moments of bytes costs as much as taking in a dozen of them.
  bool has_costly_merges() const {
    return has_wide_states() && !kernel_.has_later_pass && traffic_.widest_element() == 1 &&
           lanes_along(kernel_.nested()) == 1 && traffic_.streamed_load_bytes() == 1;
  }
  void hold_whole(int axis) { tiling(axis).vector = static_cast<int>(extent(axis)); }

  int lanes_along(AxisSet axes) const {
    int lanes = 1;
    for (const int axis : axes_of(axes)) lanes *= mapping_.axes[axis].lanes();
    return lanes;
  }

  /// The most lanes that any value has, if it varies along the whole domain.
  int lanes_so_far() const {
    int nested = 1;
    for (const Value& value : kernel_.values) {
      nested = std::max(nested, lanes_along(value.axes & kernel_.nested()));
    }
    return nested * lanes_along(kernel_.domain());
  }

  /// How many times more lanes along `axis` the registers have room for.
  int room(int axis) const {
    constexpr int most_loaded_lanes = 96;
    const int most = most_loaded_lanes / std::max(traffic_.loaded_operands(axis), 3);
    return floor_pow2(most / lanes_so_far(), most_lanes);
  }

  /// How many neighbours along `axis` can take their random numbers from one Philox block.
  int sharers_of_a_block(int axis) const {
    int sharers = 1;
    for (const Value& value : kernel_.values) {
      if (!kernel_.is_shared_block(value)) continue;
      for (const auto& [id, words] : kernel_.values[value.inputs[0]].index.terms) {
        const Variable& variable = kernel_.indices[id];
        if (variable.kind != Variable::Kind::axis || variable.source != axis) continue;
        sharers = std::max(sharers, floor_pow2(graph::words_in_philox_block / words, most_lanes));
      }
    }
    return sharers;
  }

  int vector_width(int axis, int most = 16) const {
    // How a wrap or clamp simplifies across a vector depends on its offset, and so would the
    // source.
    const bool has_derived_indices = std::ranges::any_of(
        kernel_.values, [](const Value& value) { return value.kind == Value::Kind::variable; });
    if (!mapping_.is_tuned || (has_derived_indices && !mapping_.is_specialized)) return 1;
    const int allowed = std::min(most, room(axis));
    if (mapping_.is_specialized) {
      return std::max(traffic_.unaligned_vector_width(axis, allowed),
                      std::min(sharers_of_a_block(axis), allowed));
    }
    const int width = traffic_.vector_width(axis, allowed);
    // Each width is another kernel, so those of middling size have full vectors or none.
    const bool is_full = width == most || width * traffic_.widest_element() >= 16;
    return is_full ? width : 1;
  }

  /// Where a thread holds whole short rows, how many neighbouring ones make up whole vectors.
  int rows_to_fill_vectors(int axis) const {
    const int length = lanes_so_far();
    if (length == 1 || extent(axis) % 2 != 0) return 1;
    const auto row_bytes = static_cast<unsigned>(length * traffic_.widest_element());
    return std::min(16 >> std::min(std::countr_zero(row_bytes), 4), room(axis));
  }

  /// The runs along `axis` that give each thread enough loads in flight to cover memory's latency.
  int unroll_for_latency(int axis, int wanted_bytes) const {
    const int bytes = std::max(traffic_.streamed_load_bytes(), traffic_.widest_element());
    const int lanes = lanes_along(kernel_.domain());
    return std::min(ceil_pow2(ceil_div(wanted_bytes, int64_t{bytes} * lanes), 16), room(axis));
  }

  bool gives_each_row_one_thread() const {
    if (!kernel_.has_short_rows()) return false;
    if (kernel_.sums_in_order || !mapping_.is_specialized ||
        !contains(kernel_.reduced, fastest())) {
      return true;
    }
    // Scattered stores cost more than scattered loads.
    const int64_t widest = widest_row_of_a_thread / (kernel_.has_later_pass ? 2 : 1);
    return extent(fastest()) * traffic_.widest_element() <= widest;
  }

  void unroll_nested_axes() {
    if (!mapping_.is_specialized) return;
    const auto is_small = [&](const Value& value) {
      return kernel_.points((value.axes | value.over) & kernel_.nested()) <= most_lanes;
    };
    if (!std::ranges::all_of(kernel_.values, is_small)) return;
    for (const int axis : axes_of(kernel_.nested())) hold_whole(axis);
  }

  void map_elementwise() {
    if (const std::optional<int> across = traffic_.transposed_axis()) {
      map_transpose(fastest(), *across);
      return;
    }
    tiling(fastest()).vector = std::max(vector_width(fastest()), rows_to_fill_vectors(fastest()));
    const std::vector<int> stencil = traffic_.stencil_axes();
    mapping_.form = stencil.empty() ? GpuForm::flat : GpuForm::stencil;
    if (stencil.empty()) {
      unroll_kept_axes();
      return;
    }
    // A thread walks along one axis, and its loads serve several outputs. Along a second, the
    // block's threads share them through the L1 cache.
    tiling(stencil[0]).vector = 4;
    if (stencil.size() > 1) {
      tiling(fastest()).threads = warp;
      tiling(stencil[1]).threads = usual_block / warp;
    }
  }

  /// Each thread moves a small square, with vectors along both axes, so no shared memory is needed.
  void map_transpose(int along, int across) {
    mapping_.form = GpuForm::transpose;
    constexpr int side = 4;
    tiling(along).vector = vector_width(along, 2 * side);
    tiling(across).vector = std::max(traffic_.vector_width(across, 2 * side), side);
    tiling(along).unroll = tiling(along).vector == 1 ? side : tiling(along).vector <= side ? 2 : 1;
    int side_threads = 16;
    std::erase(kept(), across);
    if (!mapping_.is_specialized) {
      tiling(along).threads = tiling(across).threads = side_threads;
      kept().insert(kept().begin() + 1, across);
      return;
    }
    const bool has_narrow_scalars = tiling(along).vector == 1 && traffic_.widest_element() <= 2;
    if (has_narrow_scalars && extent(along) < 2 * side) {
      // Several whole lines make up vectors where one cannot.
      hold_whole(along);
      tiling(across).vector = extent(along) <= side ? 2 * side : side;
    } else if (has_narrow_scalars) {
      // A whole warp along the axis, or its stores would fill few sectors.
      tiling(across).vector = 2 * side;
      tiling(along).unroll = 2;
      side_threads = warp;
    }
    tiling(across).vector = std::min(tiling(across).vector, ceil_pow2(extent(across), most_lanes));
    tiling(along).unroll = std::min(tiling(along).unroll, floor_pow2(runs(along) / 8, side));
    // Where either axis is short, that side of the block goes on along further axes.
    const int given = share_threads(
        kept(), std::max(side_threads, usual_block / ceil_pow2(runs(across), usual_block)));
    tiling(across).threads = ceil_pow2(runs(across), usual_block / given);
    const auto has_no_threads = [&](int axis) { return tiling(axis).threads == 1; };
    kept().insert(std::find_if(kept().begin() + 1, kept().end(), has_no_threads), across);
  }

  void unroll_kept_axes() {
    const int inner = kept().front();
    const bool has_full_vectors = tiling(inner).vector * traffic_.widest_element() >= 16;
    const int unroll = unroll_for_latency(inner, has_full_vectors ? 16 : 32);
    const int longest = *std::ranges::max_element(kept(), {}, [&](int axis) { return runs(axis); });
    if (kept().size() == 1 ||
        (mapping_.is_specialized && runs(inner) >= 4 * usual_block * unroll)) {
      tiling(inner).threads = usual_block;
      tiling(inner).unroll = unroll;
    } else {
      AxisTiling& spread = tiling(mapping_.is_specialized ? longest : kept().back());
      spread.unroll = unroll;
      spread.is_spread = true;
    }
  }

  /// One thread takes each row, in order.
  void map_short_rows() {
    mapping_.form = GpuForm::short_rows;
    const bool is_across_memory = !contains(kernel_.reduced, fastest());
    const int64_t length = kernel_.points(kernel_.reduced);
    mapping_.holds_rows =
        mapping_.is_specialized && length * lanes_so_far() <= most_lanes &&
        (!is_across_memory || kernel_.has_later_pass || length <= longest_row_beside_vectors);
    if (mapping_.holds_rows) {
      for (const int axis : reduced()) hold_whole(axis);
    }
    if (kept().empty()) return;
    const int inner = kept().front();
    tiling(inner).vector = is_across_memory || !mapping_.holds_rows ? vector_width(inner, 8)
                                                                    : rows_to_fill_vectors(inner);
    if (mapping_.holds_rows) {
      unroll_kept_axes();
    } else {
      tiling(reduced().front()).vector = std::min(8, room(reduced().front()));
    }
  }

  /// Neighbouring threads share a row.
  void map_rows() {
    mapping_.form = GpuForm::rows;
    const int inner = reduced().front();
    const int64_t length = kernel_.points(kernel_.reduced);
    tiling(inner).vector = vector_width(inner);
    if (!mapping_.is_specialized) {
      const int threads = length <= 1024 ? warp : usual_block;
      share_threads(reduced(), threads);
      if (tiling(inner).vector == 1) tiling(inner).unroll = std::min(4, room(inner));
      return;
    }
    const int vector = tiling(inner).vector;
    const int run_bytes = vector * traffic_.widest_element();
    const int lanes =
        vector * std::max(unroll_for_latency(inner, 64), std::min(room(inner), 16 / vector));
    const int fewest_threads = floor_pow2(std::min<int64_t>(length / vector, 32 / run_bytes), warp);
    const int most_lanes_held = std::max(lanes, vector * room(inner));
    // Long float64 rows spill registers, which was measured to beat computing them twice.
    const bool can_hold =
        kernel_.has_later_pass && length <= int64_t{largest_block} * most_lanes_held;
    // A row that is read again gets a whole multiprocessor, so that few are in flight and they stay
    // in the L2 cache. One that is read once needs only a warp, and then no barrier.
    const bool has_rows_to_spare = kernel_.points(kernel_.kept()) * warp >= threads_to_fill();
    const int most_threads = kernel_.has_later_pass ? largest_block
                             : has_rows_to_spare    ? warp
                                                    : usual_block;
    const int steps = has_costly_merges() && has_rows_to_spare ? 8 : 1;
    const int threads = ceil_pow2(ceil_div(length, lanes * steps), most_threads);
    share_threads(reduced(), std::max(threads, fewest_threads));
    unroll_along_rows(lanes / vector, (can_hold ? most_lanes_held : lanes) / vector);
    if (mapping_.holds_rows && !kept().empty()) {
      tiling(kept().back()).unroll = unroll_for_latency(kept().back(), 32);
      tiling(kept().back()).is_spread = true;
    }
  }

  std::optional<int> crossed_axis() {
    const bool has_enough_rows = kernel_.points(kernel_.kept()) >= target_.tuned_points;
    if (!mapping_.is_specialized || kernel_.has_later_pass || !has_enough_rows ||
        lanes_so_far() > 1) {
      return std::nullopt;
    }
    return traffic_.crossed_axis(kept().front());
  }

  /// A thread works out a small square of results, so that each load serves several.
  void map_crossed_rows(int crossed) {
    mapping_.form = GpuForm::all_pairs;
    const int inner = kept().front();
    const int side = traffic_.widest_element() > 4 || has_wide_states() ? 2 : 4;
    mapping_.rows_are_contiguous = false;
    std::erase(kept(), crossed);
    kept().insert(kept().begin() + 1, crossed);
    for (const int axis : {inner, crossed}) tiling(axis).vector = ceil_pow2(extent(axis), side);
    tiling(reduced().front()).vector = 4;
    // A warp is 8 by 4 threads, which touches the fewest cache lines.
    tiling(inner).threads = ceil_pow2(runs(inner), 8);
    tiling(crossed).threads = ceil_pow2(runs(crossed), usual_block / tiling(inner).threads);
  }

  /// Whether a line across all the columns is too short for a vector, and the next one follows it.
  bool has_few_narrow_columns() {
    const int64_t columns = extent(kept().front());
    return mapping_.is_specialized && !kernel_.has_later_pass && lanes_so_far() == 1 &&
           traffic_.widest_element() <= 2 && columns <= 7 &&
           columns * traffic_.widest_element() % 4 != 0 &&
           traffic_.steps_by(reduced().front(), columns);
  }

  /// A thread takes several whole lines, which together make vectors.
  void map_narrow_columns() {
    mapping_.form = GpuForm::narrow_columns;
    hold_whole(kept().front());
    const int along = reduced().front();
    tiling(along).vector = has_costly_merges() && extent(kept().front()) <= 3 ? longest_chunk
                           : has_costly_merges()                              ? longest_chunk / 2
                                                                              : room(along);
    share_threads(reduced(), usual_block);
    unroll_along_rows(1, 1);
  }

  void choose_column_vectors(int inner) {
    if (mapping_.is_specialized && traffic_.pairs_all_along(inner)) {
      // Arithmetic is the limit. Two rows a thread halve the loads, and leave registers for more
      // threads; four were measured to be slower.
      tiling(inner).vector = std::min(2, room(inner));
      tiling(reduced().front()).vector = vector_width(reduced().front(), 4);
      return;
    }
    // A wide state takes registers in every lane, and a long chunk to repay each merge.
    tiling(inner).vector = vector_width(inner, has_wide_states() ? 4 : 8);
    if (mapping_.is_specialized && has_costly_merges() && traffic_.vector_width(inner, 2) == 2) {
      tiling(inner).vector = 2;
    }
  }

  /// Neighbouring threads take neighbouring rows, which run across memory.
  void map_columns() {
    mapping_.form = GpuForm::columns;
    const int inner = kept().front();
    const int64_t length = kernel_.points(kernel_.reduced);
    mapping_.rows_are_contiguous = false;
    choose_column_vectors(inner);
    const int vector = tiling(inner).vector;
    const int fewest_runs =
        tiling(reduced().front()).vector > 1 ? 1 : std::min(2, room(reduced().front()));
    const int unroll = has_costly_merges()
                           ? longest_chunk
                           : std::max(unroll_for_latency(reduced().front(), 64), fewest_runs);
    const int most_held = room(reduced().front());

    if (!mapping_.is_specialized) {
      share_threads(reduced(), usual_block / share_threads(kept(), warp));
      tiling(reduced().front()).unroll = std::min(unroll, 4);
      return;
    }
    const int line_threads =
        floor_pow2(cache_line_bytes / (vector * traffic_.widest_element()), warp);
    const int narrow_threads = ceil_pow2(runs(inner), line_threads);
    // Half a block leaves room for a second, which loads while this one computes.
    if (kernel_.has_later_pass && length * narrow_threads <= largest_block / 2 * most_held) {
      tiling(inner).threads = narrow_threads;
      // Without vectors each lane has an address to work out, and more threads hide that better.
      const int lanes = vector == 1 ? std::max(most_held / 2, 1) : most_held;
      share_threads(reduced(), ceil_pow2(ceil_div(length, lanes), largest_block / narrow_threads));
      unroll_along_rows(most_held, most_held);
      return;
    }
    const bool is_wide = runs(inner) >= line_threads;
    if (!is_wide || kernel_.points(kernel_.kept()) / vector < threads_to_fill()) {
      tiling(inner).threads = ceil_pow2(runs(inner), warp);
      // With few columns each is split many ways, and larger blocks leave the last less to merge.
      // Where they are read again, larger blocks keep fewer in flight, within the L2 cache.
      const bool has_few_columns = mapping_.tiles_along(kernel_, kept()) <= 16;
      const bool is_large = kernel_.has_later_pass || (has_few_columns && !has_costly_merges());
      if (kernel_.has_later_pass) tiling(inner).threads = narrow_threads;
      const int most_threads = (is_large ? largest_block : usual_block) / tiling(inner).threads;
      share_threads(reduced(), floor_pow2(length / unroll, most_threads));
    }
    unroll_along_rows(unroll, has_costly_merges() ? unroll * 3 / 2 : unroll);
  }

  /// Gives `threads` to the axes in turn, to each no more than it can use; returns those given.
  int share_threads(const std::vector<int>& order, int threads) {
    int given = 1;
    for (const int axis : order) {
      const bool takes_the_rest = axis == order.back() && contains(kernel_.reduced, axis);
      const int64_t usable = ceil_div(extent(axis), tiling(axis).lanes());
      tiling(axis).threads = takes_the_rest ? threads / given : ceil_pow2(usable, threads / given);
      given *= tiling(axis).threads;
    }
    return given;
  }

  /// Holds whole rows if `most` runs a thread suffice; else loops, with `usual` runs a step.
  void unroll_along_rows(int usual, int most) {
    mapping_.holds_rows = mapping_.tiles_along(kernel_, reduced()) <= most;
    for (const int axis : reduced()) {
      const int64_t wanted = tiling(axis).tiles(extent(axis));
      // Steps of equal length leave no nearly empty last one.
      const int64_t steps = mapping_.holds_rows ? 1 : ceil_div(wanted, usual);
      tiling(axis).unroll = static_cast<int>(steps > 8 ? usual : ceil_div(wanted, steps));
      usual = std::max(1, usual / tiling(axis).unroll);
    }
  }

  void split_long_rows() {
    if (kernel_.has_short_rows() || kernel_.has_later_pass || mapping_.holds_rows) return;
    const bool has_large_blocks =
        mapping_.block_threads() == largest_block || lanes_so_far() > 2 * most_lanes;
    const int per_multiprocessor = has_large_blocks ? 2 : 16;
    const int64_t wanted_blocks =
        std::min<int64_t>(per_multiprocessor * target_.multiprocessors, most_split_blocks);
    const int fewest_steps = mapping_.is_specialized ? 8 : 1;
    const int64_t steps = mapping_.tiles_along(kernel_, reduced());
    // The last block merges the partial results alone, each thread a share of them.
    const int64_t most_splits = int64_t{32} * mapping_.threads_along(reduced());
    const int64_t splits =
        std::min({wanted_blocks / mapping_.blocks(kernel_), steps / fewest_steps, most_splits});
    if (splits > 1 && steps > 4) mapping_.splits = ceil_div(steps, ceil_div(steps, splits));
  }

  const Kernel& kernel_;
  const Target& target_;
  Traffic traffic_;
  GpuMapping mapping_;
};

}  // namespace

int GpuMapping::threads_along(const std::vector<int>& order) const {
  int threads = 1;
  for (const int axis : order) threads *= axes[axis].threads;
  return threads;
}

int64_t GpuMapping::tiles_along(const Kernel& kernel, const std::vector<int>& order) const {
  int64_t tiles = 1;
  for (const int axis : order) tiles *= axes[axis].tiles(kernel.extents[axis]);
  return tiles;
}

std::string GpuMapping::text() const {
  std::string text = fmt::format("{} threads a block", block_threads());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const AxisTiling& tiling = axes[axis];
    if (tiling.threads * tiling.lanes() == 1) continue;
    text += fmt::format("; i{}: {} threads x {} runs of {}", axis, tiling.threads, tiling.unroll,
                        tiling.vector);
  }
  if (holds_rows) text += "; rows in registers";
  if (splits > 1) text += "; rows split across blocks";
  return text;
}

GpuMapping map_to_gpu(const Kernel& kernel, const Target& target) {
  return GpuMapper(kernel, target).run();
}

}  // namespace ingot::schedule
