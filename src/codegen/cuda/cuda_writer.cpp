#include "codegen/cuda/cuda_writer.hpp"

#include <algorithm>

#include "codegen/body_writer.hpp"
#include "codegen/cuda/access_writer.hpp"
#include "codegen/cuda/grid_rows.hpp"

namespace ingot::codegen {
namespace {

using schedule::axes_of;
using schedule::contains;
using schedule::GpuMapping;
using schedule::only;

class CudaWriter final : BodyWriter {
 public:
  CudaWriter(const Kernel& source, const GpuMapping& mapping, std::span<const schedule::Part> parts,
             bool is_wide)
      : BodyWriter(source, Arguments(source, is_wide ? 8 : 4, !is_wide, mapping.is_large(), parts)),
        mapping_(mapping),
        parts_(parts),
        is_wide_(is_wide),
        tile_(source, mapping),
        accesses_(source, tile_, mapping.is_large(), arguments, code) {
    for (int axis = 0; axis < kernel.axis_count(); ++axis) {
      const int lanes = mapping.axes[axis].lanes();
      if (lanes > 1) lane_axes.push_back({axis, lanes, std::to_string(lanes)});
      if (lanes > 1 && contains(kernel.nested(), axis)) open_axes |= only(axis);
    }
    if (mapping.holds_rows) open_axes |= kernel.reduced;
    if (!sweeps()) open_axes |= kernel.kept();
  }

  Launchable write() && {
    Launchable result;
    result.source.name = kernel_name(kernel);
    code.open(
        fmt::format("extern \"C\" __global__ void __launch_bounds__({}) {}(const Arguments args)",
                    launch_bounds(), result.source.name));
    set_user_error_flag();
    locate_thread();
    if (sweeps()) {
      write_stores(stores_over(kernel.reduced));
    } else {
      write_tile(kernel.stores);
    }
    code.close();

    std::vector<std::string> headers{"cuda_memory"};
    if (std::ranges::count(kernel.values, Value::Kind::reduce, &Value::kind) > 0) {
      headers.emplace_back(sweeps() ? "cuda_columns" : "cuda_reduce");
    }
    if (!parts_.empty()) headers.emplace_back("cuda_parts");
    if (has_records_) headers.emplace_back("cuda_interleave");
    result.source.text =
        preamble(kernel, headers, is_wide_ ? "i64" : "i32", arguments) + code.text();
    result.source.description = kernel.text() + mapping_.text() + "\n";
    result.blocks = mapping_.blocks(kernel) * mapping_.splits;
    if (!parts_.empty()) {
      result.source.description += fmt::format("{} parts share the launch\n", parts_.size());
      result.blocks = first_blocks().back();
    }
    result.threads = mapping_.block_threads();
    result.partial_bytes = partial_bytes_;
    std::move(arguments).move_into(result);
    return result;
  }

 private:
  int row_threads() const { return mapping_.threads_along(mapping_.reduced_order); }
  bool cooperates() const { return row_threads() > 1 || mapping_.splits > 1; }
  SymInt row_steps() const { return mapping_.tiles_along(kernel, mapping_.reduced_order); }

  bool sweeps() const { return mapping_.sweeping_blocks > 0; }

  /// Of each part, and then the number of all their blocks.
  std::vector<SymInt> first_blocks() const {
    std::vector<SymInt> firsts{0};
    for (const schedule::Part& part : parts_) {
      const SymInt tiles = mapping_.axes.empty() ? 1 : mapping_.axes.front().tiles(part.points);
      firsts.push_back(firsts.back() + tiles);
    }
    return firsts;
  }

  std::string launch_bounds() const {
    const int threads = mapping_.block_threads();
    if (mapping_.resident_blocks == 0) return std::to_string(threads);
    return fmt::format("{}, {}", threads, mapping_.resident_blocks);
  }

  /// Writes `body` in braces after `head`, with `axes` open.
  void write_block(const std::string& head, AxisSet axes, const std::function<void()>& body) {
    code.open(head);
    const Scope scope(*this, axes);
    accesses_.enter_scope();
    body();
    accesses_.leave_scope();
    code.close();
  }

  void locate_thread() {
    if (cooperates()) {
      const int stride =
          mapping_.rows_are_contiguous ? 1 : mapping_.threads_along(mapping_.kept_order);
      code.line("using Row = RowThreads<{}, {}, {}>;", mapping_.block_threads(), row_threads(),
                stride);
    }
    std::string block = "Index(blockIdx.x)";
    if (!parts_.empty()) {
      const std::string firsts = arguments.first_blocks(first_blocks());
      code.line("const int part = part_of_block({});", firsts);
      block += fmt::format(" - {}[part]", firsts);
    }
    code.line("await_earlier_kernels();");
    if (const SymInt blocks = mapping_.blocks(kernel); blocks > GridRows::longest) {
      code.line("const Index block = Index(blockIdx.y) * gridDim.x + blockIdx.x;");
      code.line("if (block >= {}) return;", arguments.number("blocks", 0, blocks));
      block = "block";
    } else if (mapping_.splits > 1) {
      code.line("Index split = blockIdx.x;");
      code.line("const Index block = take_digit(split, {});",
                arguments.variable_divisor(-1, mapping_.blocks(kernel)));
      block = "block";
    }
    if (mapping_.tiles_per_block > 1) {
      block += fmt::format(" * {} + threadIdx.x / {}", mapping_.tiles_per_block,
                           mapping_.block_threads() / mapping_.tiles_per_block);
    }
    if (!mapping_.kept_order.empty() && !sweeps()) locate_tile(mapping_.kept_order, "tile", block);
    if (mapping_.holds_rows) locate_tile(mapping_.reduced_order, "", "");
    if (cooperates()) return;
    for (const int axis : mapping_.kept_order) {
      if (tile_.overshoots(axis)) code.line("if (!inside{}[0]) return;", axis);
      tile_.first_lane_inside |= only(axis);
    }
  }

  /// The threads before those of `axis`, in the order that they make up a block.
  int thread_stride(int axis) const {
    std::vector<int> order = mapping_.thread_order();
    order.erase(std::ranges::find(order, axis), order.end());
    return mapping_.threads_along(order);
  }

  /// Declares the thread's place along `axes`, in the tile numbered `number` if there are several.
  void locate_tile(const std::vector<int>& axes, const std::string& name,
                   const std::string& number) {
    if (!name.empty()) code.line("Index {} = {};", name, number);
    for (const int axis : axes) {
      const schedule::AxisTiling& tiling = tile_.tiling(axis);
      const auto scaled = [](const std::string& text, int64_t factor) {
        return factor == 1 ? text : fmt::format("{} * {}", text, factor);
      };
      std::vector<std::string> terms;
      if (!name.empty()) {
        const std::string digit =
            axis == axes.back()
                ? name
                : fmt::format("take_digit({}, {})", name,
                              arguments.divisor(-2 - axis, tiling.tiles(kernel.extents[axis])));
        terms.push_back(scaled(digit, tiling.tile_step()));
      }
      if (tiling.threads > 1) {
        const int stride = thread_stride(axis);
        const std::string thread =
            stride > 1 ? fmt::format("threadIdx.x / {}", stride) : "threadIdx.x";
        terms.push_back(
            scaled(fmt::format("Index({} % {})", thread, tiling.threads), tiling.vector));
      }
      code.line("const Index i{} = {};", axis, terms.empty() ? "0" : join(terms, " + "));
      if (tile_.overshoots(axis)) declare_guards(axis, name);
    }
  }

  void declare_guards(int axis, const std::string& tile) {
    const schedule::AxisTiling& tiling = tile_.tiling(axis);
    const SymInt extent = kernel.extents[axis];
    std::string left = fmt::format("{} - i{}", arguments.number("extent", axis, extent), axis);
    if (tiling.is_spread && axis == mapping_.kept_order.back()) {
      // A surplus tile would land on the second run of the first.
      left = fmt::format("{} < {} ? {} : 0", tile,
                         arguments.number("tiles", axis, tiling.tiles(extent)), left);
    }
    code.line("const Index left{} = {};", axis, left);
    // Only the last run of a held row can reach past its end. Columns keep every guard, since some
    // were measured to be slower without.
    const bool guards_last_run_only =
        tile.empty() && mapping_.is_large() && mapping_.rows_are_contiguous;
    std::vector<std::string> guards;
    for (int lane = 0; lane < tiling.lanes(); ++lane) {
      std::string offset =
          std::to_string(tile_.fixed_offset(axis, tile_.deciding_lane(axis, lane)));
      if (tiling.is_spread && lane >= tiling.vector) {
        offset += fmt::format(" + {} * {}", lane / tiling.vector,
                              arguments.number("run_step", axis, tiling.run_step(extent)));
      }
      const SymInt furthest = tile_.offset(axis, lane) + (tiling.threads - 1) * tiling.vector;
      const bool is_inside =
          guards_last_run_only && lane < tiling.lanes() - tiling.vector && furthest < extent;
      guards.push_back(is_inside ? "true" : fmt::format("{} < left{}", offset, axis));
    }
    code.line("const bool inside{}[] = {{{}}};", axis, join(guards));
  }

  /// Runs `body` on each of the thread's tiles of its row, then `after_each`.
  void write_row_loop(const std::function<void()>& body,
                      const std::function<void()>& after_each = {}) {
    if (mapping_.holds_rows) return body();
    const bool is_split = mapping_.splits > 1;
    const std::string head =
        fmt::format("INGOT_ROLLED for (Index step = {}; step < {}; step += {})",
                    is_split ? "split" : "0", arguments.number("steps", -1, row_steps()),
                    is_split ? arguments.number("splits", -1, mapping_.splits) : "1");
    write_block(head, kernel.reduced, [&] {
      locate_tile(mapping_.reduced_order, "piece", "step");
      const Lane last = tile_.lanes(kernel.reduced).back();
      const std::string is_interior = tile_.guard(kernel.reduced, last).text();
      if (mapping_.has_unguarded_body && !is_interior.empty() && lane_count(kernel.reduced) > 1) {
        tile_.all_lanes_inside = kernel.reduced;
        write_block(fmt::format("if ({})", is_interior), 0, body);
        tile_.all_lanes_inside = 0;
        write_block("else", 0, body);
      } else {
        body();
      }
      if (after_each) after_each();
    });
  }

  void write_stores(const std::vector<Store>& stores) {
    compute(uses_of(stores));
    for (std::span rest = stores; !rest.empty();) {
      const Record record = leading_record(kernel, mapping_, rest);
      record.fields.empty() ? accesses_.store(rest.front()) : write_record(record);
      rest = rest.subspan(std::max<size_t>(record.fields.size(), 1));
    }
  }

  /// Whole warps store it together. Only the launch knows whether its operands are one buffer.
  void write_record(const Record& record) {
    std::vector<std::string> conditions;
    const std::string buffer = arguments.buffer(record.fields.front().operand);
    for (const Store& field : record.fields) {
      const std::string own = arguments.buffer(field.operand);
      if (own != buffer) conditions.push_back(fmt::format("{} == {}", own, buffer));
    }
    const Lane last = tile_.lanes(kernel.domain()).back();
    conditions.push_back(tile_.guard(kernel.domain() & ~only(record.axis), last).text());
    if (tile_.overshoots(record.axis)) {
      conditions.push_back(fmt::format(
          "left{} > {} + Index(31 - threadIdx.x % 32) * {}", record.axis,
          arguments.number("last_lane", record.axis, tile_.offset(record.axis, last[record.axis])),
          tile_.tiling(record.axis).vector));
    }
    std::erase(conditions, "");
    has_records_ = true;
    const auto together = [&] { accesses_.store_interleaved(record, mapping_.block_threads()); };
    if (conditions.empty()) return together();
    write_block(fmt::format("if ({})", join(conditions, " && ")), 0, together);
    write_block("else", 0, [&] {
      for (const Store& field : record.fields) accesses_.store(field);
    });
  }

  /// All the work on one tile of the kept axes; `stores` are those by point and by row.
  void write_tile(const std::vector<Store>& stores) {
    hoist(uses_of(stores));
    const std::vector<Store> by_point = stores_over(kernel.domain());
    if (kernel.has_later_pass && !by_point.empty()) {
      write_row_loop([&] { write_stores(by_point); });
    }
    write_row_stores();
  }

  /// Those that have an element for each point, at an index that comes from the axes alone.
  std::vector<ValueId> streamed_loads() const {
    std::vector<ValueId> loads;
    for (ValueId id = 0; id < kernel.value_count(); ++id) {
      const Value& value = kernel.values[id];
      const bool is_by_point = value.kind == Value::Kind::load && value.axes == kernel.domain();
      if (is_by_point && kernel.uses(value).empty()) loads.push_back(id);
    }
    return loads;
  }

  /// The block works through its rows, and runs `accumulate` on each before it stores anything.
  void write_sweep(const std::function<void()>& accumulate) {
    const std::string rows = arguments.number("rows", -1, kernel.points(kernel.kept()));
    const std::string blocks = arguments.number("sweepers", -1, mapping_.sweeping_blocks);
    const std::string head =
        fmt::format("INGOT_ROLLED for (Index row = blockIdx.x; row < {}; row += {})", rows, blocks);
    const std::vector<ValueId> streamed = streamed_loads();
    write_block(head, kernel.kept(), [&] {
      if (mapping_.prefetches_rows) {
        write_block(fmt::format("if (row + {} < {})", blocks, rows), 0, [&] {
          locate_tile(mapping_.kept_order, "tile", "row + " + blocks);
          for (const ValueId id : streamed) accesses_.prefetch(id);
        });
      }
      locate_tile(mapping_.kept_order, "tile", "row");
      // Few blocks fit on the device, so each asks for all of its row before it waits for any.
      compute(streamed);
      accumulate();
      std::vector<Store> stores = kernel.stores;
      std::erase_if(stores, [&](const Store& store) { return store.axes == kernel.reduced; });
      write_tile(stores);
    });
  }

  /// Only the last block goes on from here, with the totals of all.
  void merge_blocks(std::span<const ValueId> reductions) {
    const SymInt states =
        mapping_.sweeping_blocks * mapping_.block_threads() * lane_count(kernel.reduced);
    std::vector<std::string> partials;
    for (const ValueId id : reductions) {
      partials.push_back(arguments.partials() + " + " +
                         arguments.number("share", id, partial_bytes_));
      partial_bytes_ += states * std::max(info(kernel.values[id].dtype).bytes, 4);
    }
    code.open(fmt::format(
        "INGOT_ROLLED for (BlockTree<{}> tree({}); !tree.is_at_root(); tree.climb())",
        mapping_.block_threads(), arguments.number("sweepers", -1, mapping_.sweeping_blocks)));
    for (size_t index = 0; index < reductions.size(); ++index) {
      code.line("tree.publish({}, {});", part(reductions[index], "state"), partials[index]);
    }
    code.line("if (!tree.is_last_of_group({})) return;", arguments.counters());
    for (size_t index = 0; index < reductions.size(); ++index) {
      code.line("tree.collect<{}>({}, {});", part(reductions[index], "reducer"),
                part(reductions[index], "state"), partials[index]);
    }
    code.close();
  }

  void write_row_stores() {
    const std::vector<Store> stores = stores_over(kernel.kept());
    if (stores.empty()) return;
    if (row_threads() == 1) return write_stores(stores);
    write_block("if (Row::rank() == 0)", 0, [&] { write_stores(stores); });
  }

  void write_reductions(std::span<const ValueId> reductions) override {
    const Value& first = kernel.values[reductions.front()];
    const std::vector<Store> stores = stores_beside(first);
    std::vector<ValueId> needed = inputs_of(reductions);
    std::ranges::copy(uses_of(stores), std::back_inserter(needed));
    hoist(needed);

    const bool is_long = is_along_rows(first) && row_steps() > batch_steps * mapping_.splits;
    std::vector<ValueId> batched;
    for (const ValueId id : reductions) {
      code.line("using {} = {};", part(id, "reducer"), accumulator_type(kernel, kernel.values[id]));
      declare_states(id, "state");
      if (!is_long || !kernel.values[id].rounds()) continue;
      declare_states(id, "batch");
      batched.push_back(id);
    }
    const auto step = [&] {
      compute(needed);
      for (const ValueId id : reductions) {
        accumulate(id, std::ranges::count(batched, id) > 0 ? "batch" : "state");
      }
      write_stores(stores);
    };
    if (kernel.is_down_columns(first)) {
      write_sweep(step);
      merge_blocks(reductions);
    } else if (!is_along_rows(first)) {
      write_nested_loops(axes_of(first.over & ~open_axes), needed, step);
    } else if (batched.empty()) {
      write_row_loop(step);
    } else {
      write_batched_row_loop(batched, step);
    }
    if (is_along_rows(first) && cooperates()) merge_threads(reductions);

    for (const ValueId id : reductions) code.line("{};", declarator(id));
    const size_t loops = open_lanes(first.axes);
    for (const ValueId id : reductions) {
      const std::string call = fmt::format("{}::finish({}[{}])", part(id, "reducer"),
                                           part(id, "state"), flat_lane(first.axes));
      code.line("{} = {};", operand(id), guarded_if_user(kernel.values[id], call));
    }
    code.close(loops);
  }

  void write_nested_loops(std::span<const int> axes, const std::vector<ValueId>& needed,
                          const std::function<void()>& body) {
    if (axes.empty()) return body();
    hoist(needed);
    const int axis = axes.front();
    write_block(fmt::format("INGOT_ROLLED for (Index i{0} = 0; i{0} < {1}; ++i{0})", axis,
                            arguments.number_or_literal("extent", axis, kernel.extents[axis])),
                only(axis), [&] { write_nested_loops(axes.subspan(1), needed, body); });
  }

  void write_batched_row_loop(const std::vector<ValueId>& batched,
                              const std::function<void()>& step) {
    const std::string steps = part(batched.front(), "steps");
    const auto drain = [&] {
      for (const ValueId id : batched) {
        code.line("drain<{}>({}, {});", part(id, "reducer"), part(id, "state"), part(id, "batch"));
      }
    };
    code.line("u32 {} = 0;", steps);
    write_row_loop(step, [&] {
      write_block(fmt::format("if (++{} % {} == 0)", steps, batch_steps), 0, drain);
    });
    drain();
  }

  void declare_states(ValueId id, std::string_view role) {
    code.line("{0}::State {1}[{2}];", part(id, "reducer"), part(id, role),
              lane_count(kernel.values[id].axes));
    code.line("reset<{}>({});", part(id, "reducer"), part(id, role));
  }

  void accumulate(ValueId id, std::string_view role) {
    const Value& value = kernel.values[id];
    const std::string state = fmt::format("{}[{}]", part(id, role), flat_lane(value.axes));
    const std::string guard =
        tile_.loop_guard(value.is_user() ? value.over | value.axes : value.over);
    const int count = lane_count(value.over);
    const bool is_chunked = is_along_rows(value) && !kernel.sums_in_order && count > 1 &&
                            value.inputs[1] == schedule::no_value;
    const size_t outer_loops = open_lanes(value.axes);
    if (is_chunked) {
      code.line("{} {}[{}];", value_type(kernel.values[value.inputs[0]]), part(id, "chunk"), count);
      code.line("bool {}[{}];", part(id, "inside"), count);
    }
    const size_t inner_loops = open_lanes(value.over);
    if (is_chunked) {
      code.line("{}[{}] = {};", part(id, "chunk"), flat_lane(value.over), operands(value));
      code.line("{}[{}] = {};", part(id, "inside"), flat_lane(value.over), guard);
    } else {
      code.line("{0}{1} = {2}::add({1}, {3});", guard == "true" ? "" : "if (" + guard + ") ", state,
                part(id, "reducer"), operands(value));
    }
    code.close(inner_loops);
    if (is_chunked) {
      code.line("{0} = {1}::add_chunk({0}, {2}, {3});", state, part(id, "reducer"),
                part(id, "chunk"), part(id, "inside"));
    }
    code.close(outer_loops);
  }

  void merge_threads(std::span<const ValueId> reductions) {
    // A split row merges twice, within each block and then over their results. One copy of the code
    // for both halves the time to compile it.
    if (mapping_.splits > 1)
      code.open("INGOT_ROLLED for (bool is_final = false;; is_final = true)");
    for (const ValueId id : reductions) {
      code.line("Row::merge<{}>({});", part(id, "reducer"), part(id, "state"));
    }
    if (mapping_.splits == 1) return;
    code.line("if (is_final) break;");
    exchange_partials(reductions);
    code.close();
  }

  void exchange_partials(std::span<const ValueId> reductions) {
    const int64_t rows =
        int64_t{mapping_.block_threads()} / row_threads() * lane_count(kernel.kept());
    const SymInt share = mapping_.splits * rows * most_state_bytes;
    const auto count = std::ssize(reductions);
    partial_bytes_ = mapping_.blocks(kernel) * count * share;
    const auto partials = [&](int index) {
      return fmt::format("{} + i64(block * {} + {}) * {}", arguments.partials(), count, index,
                         arguments.number("share", -1, share));
    };
    const std::string splits = arguments.number("splits", -1, mapping_.splits);
    for (int index = 0; index < count; ++index) {
      code.line("Row::publish({}, {}, split);", part(reductions[index], "state"), partials(index));
    }
    code.line("if (!is_last_block({} + block, {})) return;", arguments.counters(), splits);
    for (int index = 0; index < count; ++index) {
      code.line("Row::collect<{}>({}, {}, {});", part(reductions[index], "reducer"),
                part(reductions[index], "state"), partials(index), splits);
    }
  }

  bool is_whole_tile(const Value& value) const override {
    return value.kind == Value::Kind::load || value.kind == Value::Kind::index ||
           value.kind == Value::Kind::variable || kernel.is_common_philox_block(value);
  }

  /// Variables need nothing here: the access writer derives them for each lane.
  void write_whole_tiles(std::span<const ValueId> values) override {
    const auto declare = [&](ValueId id, const std::vector<std::string>& lanes) {
      code.line("const {} = {};", declarator(id),
                lanes.size() > 1 ? "{" + join(lanes) + "}" : lanes.front());
    };
    std::vector<ValueId> loads;
    for (const ValueId id : values) {
      if (kernel.values[id].kind == Value::Kind::load) loads.push_back(id);
      if (kernel.values[id].kind == Value::Kind::index) declare(id, accesses_.index(id));
      if (kernel.is_common_philox_block(kernel.values[id])) declare(id, shared_blocks(id));
    }
    const std::vector<std::vector<std::string>> lanes = accesses_.load(loads);
    for (size_t number = 0; number < loads.size(); ++number) declare(loads[number], lanes[number]);
  }

  std::string applied_expression(const Value& value) override {
    return guarded_if_user(value, BodyWriter::applied_expression(value));
  }

  /// Lanes past the end hold zeros, which a user's text might divide by or loop on for ever.
  std::string guarded_if_user(const Value& value, const std::string& call) {
    const std::string guard = value.is_user() ? tile_.loop_guard(value.axes) : "true";
    return guard == "true" ? call : fmt::format("{} ? {} : {}{{}}", guard, call, value_type(value));
  }

  /// Lanes that share a block get the same text, and so the compiler runs its rounds once.
  std::vector<std::string> shared_blocks(ValueId id) {
    std::vector<std::string> lanes =
        accesses_.index(kernel.values[id].inputs[0], graph::words_in_philox_block);
    for (std::string& lane : lanes) lane = fmt::format("op::philox_block({})", lane);
    return lanes;
  }

  std::string indexed_expression(ValueId id) override { return operand(id); }

  std::string require(const Value& check, const std::string& condition) override {
    return fmt::format("require({}, {}, {}, {})", condition, tile_.loop_guard(check.axes),
                       arguments.error_flag(check.flag), static_cast<int>(check.error));
  }

  std::string lane_loop_head(const LaneAxis& lanes) const override {
    return fmt::format("INGOT_UNROLL for (int l{0} = 0; l{0} < {1}; ++l{0})", lanes.axis,
                       lanes.count);
  }

  const GpuMapping& mapping_;
  std::span<const schedule::Part> parts_;
  bool is_wide_;
  Tile tile_;
  AccessWriter accesses_;
  SymInt partial_bytes_ = 0;
  bool has_records_ = false;
};

}  // namespace

Launchable write_cuda(const Kernel& kernel, const GpuMapping& mapping,
                      std::span<const schedule::Part> parts) {
  return CudaWriter(kernel, mapping, parts, kernel.needs_wide_indices()).write();
}

}  // namespace ingot::codegen
