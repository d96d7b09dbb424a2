#include "schedule/cpu_mapping.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "core/fail.hpp"
#include "schedule/compile_cost.hpp"
#include "schedule/cpu_tasks.hpp"
#include "schedule/reuse.hpp"
#include "schedule/traffic.hpp"

namespace ingot::schedule {
namespace {

/// Whether the value makes a strip wait on arithmetic, or splits it into several loops.
bool is_slow_step(const Value& value) {
  if (value.kind == Value::Kind::reduce) {
    return info(value.reducer()).has_wide_state;
  }
  return is_vector_math(value) || value.dtype == float16;
}

/// The longest chain of index divisions, each of which needs the one before.
int division_depth(const IndexAlgebra& indices) {
  std::vector<int> depths(indices.size());
  int deepest = 0;
  for (VariableId id = 0; id < indices.size(); ++id) {
    for (const Term& term : indices[id].operand.terms) {
      depths[id] = std::max(depths[id], depths[term.variable]);
    }
    if (indices[id].kind == Variable::Kind::quotient) ++depths[id];
    deepest = std::max(deepest, depths[id]);
  }
  return deepest;
}

/// Long chains of wide multiplications take several times as long to compile as vectors.
bool repays_vectorizing(const Kernel& kernel) {
  constexpr int deepest_division = 12;
  constexpr int most_draws = 4;
  constexpr int64_t few_points = 8192;
  const auto draws = std::ranges::count_if(kernel.values, [](const Value& value) {
    return value.kind == Value::Kind::apply && value.op() == graph::Op::philox_low;
  });
  return division_depth(kernel.indices) <= deepest_division &&
         (draws <= most_draws || kernel.most_points() > few_points);
}

/// Whether the compiler can vectorise the lanes with `axes` unrolled inside them, and soon.
bool repays_unrolling(const Kernel& kernel, int lane_axis, AxisSet axes, const Target& target) {
  // Stores with gaps stay scalar.
  for (const Store& store : kernel.stores) {
    if (contains(store.axes, lane_axis) &&
        step_along(kernel, store.index, lane_axis) != kernel.points(store.axes & axes)) {
      return false;
    }
  }
  SymInt cost = 0;
  // g++ shuffles only some group sizes apart. It needs no shuffle if all points are treated alike.
  bool can_shuffle = true;
  bool is_uniform = true;
  int width = 0;
  for (const Value& value : kernel.values) {
    const AxisSet varies = value.axes | value.over;
    if (!contains(varies, lane_axis)) continue;
    // Nothing is known of a user's text, and lanes that wrap or clamp are no dense run.
    if (value.is_user() || value.kind == Value::Kind::variable) return false;
    const SymInt points = kernel.points(varies & axes);
    const bool is_operation = value.kind == Value::Kind::apply;
    cost += points * (is_operation ? compile_cost(graph::Kind::map, value.code, value.dtype,
                                                  kernel.values[value.inputs[0]].dtype, target)
                                   : 1);
    const int bytes = info(value.dtype).bytes;
    is_uniform &= is_subset(axes, value.axes) && !is_vector_math(value) && !is_half(value.dtype) &&
                  (width == 0 || width == bytes);
    width = bytes;
  }
  if (cost > most_compile_cost / 3) return false;
  for (const int axis : axes_of(axes)) {
    const int64_t extent = kernel.extents[axis].specialized();
    can_shuffle &= extent == 3 || std::has_single_bit(static_cast<uint64_t>(extent));
  }
  return can_shuffle || is_uniform;
}

class CpuMapper {
 public:
  CpuMapper(const Kernel& kernel, const Target& target)
      : kernel_(kernel), target_(target), traffic_(kernel) {
    mapping_.cpu = target.cpu;
    mapping_.size_class = target.size_class(kernel.most_points());
    mapping_.is_ordered = std::ranges::any_of(
        kernel.stores, [](const Store& store) { return store.combine != graph::Combine::assign; });
    mapping_.is_vectorized = repays_vectorizing(kernel);
    if (mapping_.is_large() && !mapping_.is_ordered)
      reuse_ = find_reuse(kernel, traffic_, target.cpu);
    mapping_.reuses_loads = reuse_.has_value();
    has_small_domain_ = kernel.points(kernel.domain()) < target.medium_points;
    // Stores in order wait for one another, as slow arithmetic does.
    mapping_.is_compute_heavy =
        mapping_.is_large() &&
        (mapping_.is_ordered || std::ranges::any_of(kernel.values, is_slow_step));
    wanted_tasks_ = wanted_tasks(kernel, target);
  }

  CpuMapping run() && {
    order_loops();
    hold_nested_axes();
    choose_tiles();
    choose_strip();
    choose_peeling();
    choose_row_buffer();
    hoist_single_strip();
    cut_into_tasks(kernel_, traffic_, wanted_tasks_, mapping_);
    return std::move(mapping_);
  }

 private:
  SymInt extent(int axis) const { return kernel_.extents[axis]; }
  bool is_reduced(int axis) const { return contains(kernel_.reduced, axis); }

  void order_loops() {
    std::vector<int> order = traffic_.axes_by_speed();
    if (mapping_.is_ordered) std::sort(order.rbegin(), order.rend());
    if (reuse_) {
      const auto place = std::ranges::find(order, reuse_->lane_axis);
      std::rotate(order.begin(), place, place + 1);
      mapping_.across = reuse_->crossed_axis;
    } else if (kernel_.reduced == 0 && !mapping_.is_ordered && !order.empty()) {
      choose_across(order);
    } else if (!kernel_.has_short_rows() && traffic_.crossed_axis(order.front())) {
      // Where all rows meet all rows, small operands are loaded far more often than results stored.
      std::stable_partition(order.begin(), order.end(), [&](int axis) {
        return is_reduced(axis) && traffic_.steps_by(axis, 1);
      });
    }
    int& lane = mapping_.lane_axis;
    for (const int axis : order) {
      const bool is_better = lane < 0 || (extent(lane) < mapping_.cpu.simd_lanes &&
                                          extent(axis) > extent(lane) && !mapping_.is_ordered);
      if (is_better && !(is_reduced(axis) && kernel_.has_short_rows())) lane = axis;
    }
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      (is_reduced(*axis) ? mapping_.reduced_order : mapping_.kept_order).push_back(*axis);
    }
    if (kernel_.has_short_rows()) std::ranges::sort(mapping_.reduced_order);
    mapping_.has_crossed_rows = mapping_.is_large() && lane >= 0 && is_reduced(lane) &&
                                !mapping_.kept_order.empty() &&
                                traffic_.crossed_axis(mapping_.kept_order.back());
    if (lane >= 0) hold_inner_axes({order.begin(), std::ranges::find(order, lane)});

    if (!mapping_.across) return;
    std::erase(mapping_.kept_order, *mapping_.across);
    mapping_.kept_order.push_back(*mapping_.across);
  }

  /// Short axes that lie inside the lanes in memory, as a point's coordinates do. Unrolled, they
  /// make a strip's accesses one dense run.
  void hold_inner_axes(std::span<const int> inner) {
    AxisSet axes = 0;
    for (const int axis : inner) axes |= only(axis);
    if (mapping_.size_class == SizeClass::small || !mapping_.is_vectorized || mapping_.is_ordered ||
        mapping_.across || (axes & kernel_.kept()) == 0) {
      return;
    }
    if (kernel_.has_short_rows()) {
      axes |= kernel_.reduced;
    } else if ((axes & kernel_.reduced) != 0) {
      return;
    }
    axes |= kernel_.nested();
    if (kernel_.points(axes & kernel_.kept()) > mapping_.cpu.simd_lanes ||
        !repays_unrolling(kernel_, mapping_.lane_axis, axes, target_)) {
      return;
    }
    mapping_.held_axes = axes;
    // Its loads, sums and stores are then loops of their own.
    mapping_.is_compute_heavy |= mapping_.is_large() && (axes & ~kernel_.kept()) != 0;
  }

  /// Their loads can then leave a long row's loop.
  void hold_nested_axes() {
    const auto is_small = [&](const Value& value) {
      return kernel_.points(value.axes & kernel_.nested()) <= longest_short_row;
    };
    if (mapping_.is_large() && !kernel_.has_short_rows() &&
        std::ranges::all_of(kernel_.values, is_small)) {
      mapping_.held_axes |= kernel_.nested();
    }
  }

  void choose_tiles() {
    if (mapping_.holds_inner_axes(kernel_)) return;
    if (reuse_) {
      if (mapping_.across) mapping_.tiling = Tiling::pairs;
    } else if (mapping_.across) {
      if (!has_small_domain_ && extent(*mapping_.across) >= mapping_.cpu.simd_lanes)
        mapping_.tiling = Tiling::across;
    } else if (mapping_.is_large() && kernel_.has_short_rows()) {
      mapping_.tiling = Tiling::short_rows;
    }
    // Many tiles would not fit on a small stack.
    const int64_t bytes = tile_bytes() * mapping_.cpu.simd_lanes;
    if (bytes == 0 || bytes > mapping_.cpu.l1_bytes) mapping_.tiling = Tiling::none;
  }

  /// Walking across inside each strip uses up a transposed operand's cache lines.
  void choose_across(std::vector<int>& order) {
    if (extent(order.front()) < mapping_.cpu.simd_lanes) return;
    mapping_.across = axis_to_walk_across(traffic_, mapping_.cpu);
    // Only loads go through tiles, so the lanes follow the stores.
    if (mapping_.across && extent(*mapping_.across) >= mapping_.cpu.simd_lanes &&
        step_along(kernel_, kernel_.stores.front().index, *mapping_.across) == 1) {
      const auto stored = std::ranges::find(order, *mapping_.across);
      std::iter_swap(order.begin(), stored);
      mapping_.across = *stored;
    }
  }

  /// For each lane.
  int64_t tile_bytes() const {
    int64_t bytes = 0;
    for (const Value& value : kernel_.values) {
      const int axis = mapping_.tile_axis(kernel_, value);
      if (axis < 0) continue;
      bytes += mapping_.tile_rows(kernel_, axis) * info(value.dtype).bytes;
    }
    return bytes;
  }

  void choose_strip() {
    if (mapping_.lane_axis < 0) return;
    // In short strips, loads overlap the arithmetic of the loops around them.
    int64_t strip = mapping_.is_compute_heavy ? 128 : 1024;
    if (reuse_) {
      strip = reuse_->strip;
    } else if (mapping_.tiling != Tiling::none) {
      const auto tiled =
          std::bit_floor(static_cast<uint64_t>(mapping_.cpu.l1_bytes / tile_bytes()));
      strip = std::min<int64_t>(static_cast<int64_t>(tiled), mapping_.across ? 512 : 128);
    } else if (mapping_.across) {
      strip = 32;
    } else if (is_reduced(mapping_.lane_axis)) {
      // Each row ends by merging the strip's accumulators.
      const SymInt length = kernel_.points(kernel_.reduced);
      if (length >= 4096 && wanted_tasks_ > 1 && !mapping_.has_crossed_rows) {
        strip = 256;
      } else if (length < 256 && std::ranges::any_of(kernel_.values, is_scaled_reduction)) {
        // Costly merges want few lanes, but enough to be vectorised.
        strip = traffic_.widest_element() < 8 ? 32 : 16;
      } else {
        strip = length >= 256 || !mapping_.is_large() ? 64 : 16;
      }
    }
    int64_t bytes = 1;
    for (const Value& value : kernel_.values) {
      if (!contains(value.axes | value.over, mapping_.lane_axis)) continue;
      const int fields = value.kind == Value::Kind::reduce ? 4 : 1;
      bytes += kernel_.points(value.axes & mapping_.held_axes).specialized() *
               info(value.dtype).bytes * fields;
      // Its chunk of elements.
      if (is_scaled_reduction(value)) bytes += 8 * info(real_dtype(value.dtype)).bytes;
    }
    const auto fitting = std::bit_floor(static_cast<uint64_t>(mapping_.cpu.l1_bytes / bytes));
    mapping_.strip =
        static_cast<int>(std::clamp<int64_t>(static_cast<int64_t>(fitting), 16, strip));
  }

  /// The body is then compiled twice, which pays only if it is short and its sums can then stay in
  /// registers: where a row is a few vectors, or comes from the cache.
  void choose_peeling() {
    constexpr int most_values = 16;
    mapping_.peels_last_strip =
        mapping_.is_large() && !mapping_.is_compute_heavy && !kernel_.has_later_pass &&
        mapping_.lane_axis >= 0 && is_reduced(mapping_.lane_axis) &&
        (mapping_.strip <= mapping_.cpu.simd_lanes || mapping_.has_crossed_rows) &&
        kernel_.value_count() <= most_values;
  }

  void choose_row_buffer() {
    constexpr int longest_buffered_row = 8192;
    const int lane = mapping_.lane_axis;
    if (mapping_.is_large() && kernel_.has_later_pass && lane >= 0 &&
        !mapping_.holds_inner_axes(kernel_) && kernel_.reduced == only(lane) &&
        extent(lane) <= longest_buffered_row) {
      mapping_.buffered_row = ceil_pow2(extent(lane), longest_buffered_row);
    }
  }

  /// A loop that runs once goes outermost, so that what varies only along it is computed once.
  void hoist_single_strip() {
    std::vector<int>& order = mapping_.kept_order;
    const auto lane = std::ranges::find(order, mapping_.lane_axis);
    if (mapping_.is_large() && !mapping_.is_ordered && kernel_.reduced == 0 && !reuse_ &&
        lane != order.end() && extent(*lane) <= mapping_.strip) {
      std::rotate(order.begin(), lane, lane + 1);
    }
  }

  const Kernel& kernel_;
  const Target& target_;
  Traffic traffic_;
  CpuMapping mapping_;
  SymInt wanted_tasks_;
  bool has_small_domain_;
  std::optional<Reuse> reuse_;
};

}  // namespace

SymInt CpuMapping::tasks_along(const Kernel& kernel, AxisSet axes) const {
  SymInt tasks = 1;
  for (const int axis : axes_of(axes)) tasks *= ceil_div(kernel.extents[axis], task_extents[axis]);
  return tasks;
}

bool CpuMapping::is_batched(const Kernel& kernel, const Value& reduction) const {
  if ((reduction.over & kernel.reduced) == 0 || kernel.has_short_rows()) return false;
  if (!is_large()) return reduction.rounds();
  SymInt steps = kernel.points(kernel.reduced);
  if (contains(kernel.reduced, lane_axis)) {
    const SymInt extent = kernel.extents[lane_axis];
    steps = steps / extent * ceil_div(extent, strip);
  }
  return steps > batch_steps && reduction.rounds();
}

bool CpuMapping::is_chunked(const Kernel& kernel, const Value& reduction) const {
  return is_batched(kernel, reduction) && is_scaled_reduction(reduction) &&
         is_floating(kernel.values[reduction.inputs[0]].dtype);
}

std::optional<Term> CpuMapping::confined_term(const Kernel& kernel, const Value& value) const {
  if (value.kind != Value::Kind::load || lane_axis < 0 || (value.axes & held_axes) != 0) {
    return std::nullopt;
  }
  const auto only_lane_term = [&](const Affine& index) -> std::optional<Term> {
    std::vector<Term> terms = index.terms;
    std::erase_if(terms, [&](const Term& term) {
      return !contains(kernel.indices[term.variable].axes, lane_axis);
    });
    if (terms.size() == 1 && terms.front().coefficient == 1) return terms.front();
    return std::nullopt;
  };
  const std::optional<Term> outer = only_lane_term(value.index);
  if (!outer) return std::nullopt;
  const Variable& variable = kernel.indices[outer->variable];
  const std::optional<Term> inner = only_lane_term(variable.operand);
  const bool is_confined =
      (variable.kind == Variable::Kind::remainder || variable.kind == Variable::Kind::clamp) &&
      inner && kernel.indices[inner->variable].kind == Variable::Kind::axis;
  return is_confined ? outer : std::nullopt;
}

int CpuMapping::tile_axis(const Kernel& kernel, const Value& value) const {
  if (tiling == Tiling::none || value.kind != Value::Kind::load ||
      abs(step_along(kernel, value.index, lane_axis).value_or(0)) <= 1) {
    return -1;
  }
  const AxisSet row_axes = value.axes & ~kernel.kept();
  int axis = -1;
  if (tiling == Tiling::across && row_axes == 0) {
    axis = kept_order.back();
  } else if (tiling == Tiling::short_rows && std::has_single_bit(row_axes) &&
             is_subset(kernel.kept(), value.axes)) {
    axis = std::countr_zero(row_axes);
  } else if (tiling == Tiling::pairs && row_axes != 0) {
    return std::countr_zero(row_axes);
  }
  // A tile is transposed in squares of 16-byte vectors.
  const int bytes = info(value.dtype).bytes;
  const bool suits = step_along(kernel, value.index, axis) == 1 && bytes <= 8 &&
                     kernel.extents[axis] * bytes >= 16;
  return suits ? axis : -1;
}

int CpuMapping::tile_rows(const Kernel& kernel, int axis) const {
  return contains(kernel.kept(), axis) ? longest_tile : rows_of_tile(kernel, axis, cpu);
}

bool CpuMapping::is_dense(const Kernel& kernel, const Affine& index) const {
  return step_along(kernel, index, lane_axis) ==
         kernel.points(kernel.indices.axes(index) & held_axes);
}

SymInt CpuMapping::prefetch_distance(const Kernel& kernel, int operand, const Affine& index,
                                     int loop_axis, bool is_cached) const {
  // Memory would stand idle while the lanes of each row are merged.
  const bool pauses_after_rows = size_class != SizeClass::small && loop_axis == lane_axis &&
                                 contains(kernel.reduced, lane_axis) && !kept_order.empty() &&
                                 !kernel.has_short_rows() && !kernel.has_later_pass;
  const bool is_stream =
      (is_large() || pauses_after_rows) && !reuses_loads &&
      (kernel.indices.axes(index) | held_axes) == (kernel.domain() | held_axes) &&
      is_dense(kernel, index) && std::ranges::all_of(index.terms, [&](const Term& term) {
        return kernel.indices[term.variable].kind == Variable::Kind::axis;
      });
  if (!is_stream) return 0;
  const auto step = [&](int axis) { return step_along(kernel, index, axis).value_or(0); };
  const int64_t bytes = info(kernel.operands[operand].dtype).bytes;
  if (loop_axis != lane_axis) {
    const SymInt run = std::min<SymInt>(strip, kernel.extents[lane_axis]) * step(lane_axis);
    const bool jumps = step(loop_axis) >= 2 * run;
    return jumps || is_compute_heavy ? step(loop_axis) * ceil_div(cpu.prefetch_bytes, run * bytes)
                                     : 0;
  }
  // The next row, if both stay in the L2 cache.
  if (is_cached && !kept_order.empty() &&
      kernel.points(kernel.reduced) * bytes <= cpu.l2_bytes / 2) {
    return step(kept_order.back());
  }
  if (pauses_after_rows) return 2 * cpu.prefetch_bytes / bytes;
  return is_compute_heavy ? cpu.prefetch_bytes / bytes : 0;
}

std::string CpuMapping::text() const {
  std::string text =
      lane_axis < 0 ? "no SIMD" : fmt::format("strips of {} along i{}", strip, lane_axis);
  for (const int axis : axes_of(held_axes)) text += fmt::format("; i{} unrolled", axis);
  if (reuses_loads) text += "; sums in registers";
  if (tiling != Tiling::none) text += "; transposed through tiles";
  if (split_axis >= 0) text += "; rows split across tasks";
  if (has_stencil_columns) text += "; cut into columns";
  if (!is_vectorized) text += "; not vectorised";
  if (is_ordered) text += "; in order on one thread";
  return text;
}

std::optional<int> axis_to_walk_across(const Traffic& traffic, const CpuFacts& cpu) {
  const std::optional<int> across = traffic.transposed_axis();
  // A gather of columns is regular only from row to row, and those share no line.
  const auto is_transposed = [&](const Access& access) {
    const int along = traffic.axes_by_speed().front();
    if (access.fastest_axis != across || !contains(access.axes, along)) return false;
    const SymInt step_bytes = abs(access.strides[access.fastest_axis]) * access.element_bytes;
    return access.strides[along] != 0 || step_bytes < cpu.line_bytes;
  };
  return across && std::ranges::any_of(traffic.accesses(), is_transposed) ? across : std::nullopt;
}

bool is_vector_math(const Value& value) {
  return value.kind == Value::Kind::apply && info(value.op()).is_vector_math &&
         has_vector_function(value.op(), value.dtype);
}

bool is_scaled_reduction(const Value& value) {
  return value.reduces_with(&graph::ReducerInfo::is_scaled) &&
         (is_floating(value.dtype) || value.is_pair());
}

CpuMapping map_to_cpu(const Kernel& kernel, const Target& target) {
  return CpuMapper(kernel, target).run();
}

}  // namespace ingot::schedule
