#include "codegen/cuda/stencil_writer.hpp"

#include <algorithm>
#include <set>

#include "codegen/code.hpp"
#include "codegen/spelling.hpp"

namespace ingot::codegen {
namespace {

using schedule::Field;
using schedule::GridAccess;
using schedule::GridAxis;
using schedule::inner_axis;
using schedule::middle_axis;
using schedule::outer_axis;
using schedule::Pipeline;
using schedule::Region;
using schedule::TiledStencil;

/// A kernel with the stencil's buffers, scalars and operations, and nothing else of a kernel's.
Kernel signature_of(const schedule::Stencil& stencil) {
  Kernel kernel;
  kernel.scalars = stencil.scalars;
  const auto add = [&](graph::InstructionId buffer, Dtype dtype, bool is_written) {
    if (buffer < 0 ||
        std::ranges::count(kernel.operands, buffer, &schedule::Operand::instruction) > 0)
      return;
    kernel.operands.push_back({buffer, dtype, 0, 0, is_written});
  };
  for (const Field& field : stencil.fields) {
    std::ranges::copy(field.values, std::back_inserter(kernel.values));
    add(field.source.buffer, field.dtype, false);
    if (field.destination) add(field.destination->buffer, field.dtype, true);
  }
  return kernel;
}

/// An index is also worked out at points outside its region.
bool needs_wide_indices(const schedule::Stencil& stencil) {
  const auto is_wide = [&](const GridAccess& access) {
    SymInt reach = abs(access.offset);
    for (const GridAxis axis : schedule::grid_axes) {
      reach += abs(access.strides[axis]) * (stencil.extents[axis] - 1);
    }
    return reach > int64_t{1} << 30;
  };
  return is_wide(stencil.all_of(-1)) ||
         std::ranges::any_of(stencil.fields, [&](const Field& field) {
           return is_wide(field.source) || (field.destination && is_wide(*field.destination));
         });
}

class StencilWriter {
 public:
  StencilWriter(const TiledStencil& tiles, bool is_wide)
      : tiles_(tiles),
        stencil_(tiles.stencil),
        pipeline_(tiles.pipeline),
        is_wide_(is_wide),
        signature_(signature_of(stencil_)),
        arguments_(signature_, is_wide ? 8 : 4, !is_wide, /*is_specialized=*/true) {
    for (int number = 0; number < stencil_.field_count(); ++number) {
      if (!pipeline_.fields[number].is_needed) continue;
      const Field& field = stencil_.fields[number];
      if (field.kind == Field::Kind::index) continue;
      (is_loop_invariant(field) ? invariant_ : varying_).push_back(number);
      if (!is_loop_invariant(field)) lags_.insert(pipeline_.fields[number].lag);
    }
  }

  Launchable write() && {
    Launchable result;
    result.source.name = "tiled_" + kernel_name(signature_);
    result.threads = TiledStencil::warps_in_a_block * GpuFacts::warp;
    result.blocks = blocks_across() * tiles_.tiles_along(outer_axis);
    code_.open(
        fmt::format("extern \"C\" __global__ void __launch_bounds__({}) {}(const Arguments args)",
                    result.threads, result.source.name));
    code_.line("await_earlier_kernels();");
    locate_tile();
    for (const int number : invariant_) {
      declare(number, 1);
      write_load(number);
    }
    find_interior();
    write_walk();
    code_.close();
    result.source.text =
        preamble(signature_, {"cuda_stencil"}, is_wide_ ? "i64" : "i32", arguments_) + code_.text();
    result.source.description = tiles_.text();
    std::move(arguments_).move_into(result);
    return result;
  }

 private:
  int64_t warps_across() const {
    return tiles_.tiles_along(middle_axis) * tiles_.tiles_along(inner_axis);
  }
  int64_t blocks_across() const { return ceil_div(warps_across(), TiledStencil::warps_in_a_block); }
  bool has(GridAxis axis) const { return stencil_.extents[axis] > 1; }
  std::string argument(std::string_view role, SymInt value) {
    return arguments_.number(role, 0, value);
  }
  std::string extent(GridAxis axis) {
    return has(axis) ? arguments_.number(fmt::format("extent{}_", +axis), 0, stencil_.extents[axis])
                     : "Index(1)";
  }

  void locate_tile() {
    code_.line("Index strip = blockIdx.x;");
    code_.line("Index tile = take_digit(strip, {}) * {} + warp_in_block();",
               argument("blocks", blocks_across()), TiledStencil::warps_in_a_block);
    code_.line("if (tile >= {}) return;", argument("tiles", warps_across()));
    code_.line("const Index top = {};",
               has(middle_axis) ? fmt::format("take_digit(tile, {}) * {} - {}",
                                              argument("bands", tiles_.tiles_along(middle_axis)),
                                              tiles_.owned[middle_axis], top_margin())
                                : "0");
    code_.line("const Index column = Index(threadIdx.x % warp_size) * {} - {};", tiles_.lanes(),
               tiles_.margin);
    code_.line("const Index first_column = tile * {} - {};", tiles_.owned[inner_axis],
               tiles_.margin);
    code_.line("const Index left = tile * {} + column;", tiles_.owned[inner_axis]);
    code_.line("const bool owns_columns = is_among<Index>(column, 0, {});",
               tiles_.owned[inner_axis]);
    code_.line("Index y[{}], x[{}];", tiles_.rows(), tiles_.lanes());
    code_.line("places_around(y, top, {});", extent(middle_axis));
    code_.line("places_around(x, left, {});", extent(inner_axis));
    const std::string slabs = has(outer_axis) ? argument("slabs", tiles_.owned[outer_axis]) : "1";
    code_.line("const Index begin = {};", has(outer_axis) ? "strip * " + slabs : "0");
    code_.line("const Index count = op::minimum<Index>({}, {} - begin);", slabs,
               extent(outer_axis));
  }

  int top_margin() const { return pipeline_.halo.before[middle_axis]; }

  void declare(int field, int slabs) {
    code_.line("{} field{}[{}][{}][{}] = {{}};", info(stencil_.fields[field].dtype).kernel_type,
               field, slabs, tiles_.rows(), tiles_.lanes());
  }

  /// The variable that says which slab a field is at.
  std::string slab_of(int field) const { return slab_at(pipeline_.fields[field].lag); }
  std::string slab_at(int lag) const { return fmt::format("z{}", lag - *lags_.begin()); }

  std::string start_of(const Region& region, GridAxis axis) {
    return argument(fmt::format("start{}_", +axis), region.starts[axis]);
  }
  std::string length_of(const Region& region, GridAxis axis) {
    return argument(fmt::format("length{}_", +axis), region.ends[axis] - region.starts[axis]);
  }

  void find_interior() {
    code_.line("Interior<Index> interior{{op::maximum<Index>(begin - {}, 0), {}}};",
               *lags_.rbegin() - pipeline_.first_step,
               fmt::format("op::minimum<Index>(begin + count + {}, {})",
                           pipeline_.last_step - *lags_.begin(), extent(outer_axis)));
    std::set<std::string> known;
    for (const int field : varying_) {
      const Region& region = stencil_.fields[field].region;
      if (region == stencil_.whole()) continue;
      const bool is_thin = stencil_.is_thin(region);
      std::vector<std::string> tests;
      for (const GridAxis axis : {middle_axis, inner_axis}) {
        if (stencil_.spans(region, axis)) continue;
        tests.push_back(
            fmt::format("{}<Index>({}, {}, {}, {}{})", is_thin ? "may_meet" : "lies_within",
                        axis == middle_axis ? "top" : "first_column",
                        axis == middle_axis ? tiles_.rows() : tiles_.width, start_of(region, axis),
                        length_of(region, axis), is_thin ? ", " + extent(axis) : ""));
      }
      const std::string line =
          fmt::format("interior.{}({}, {}, {});", is_thin ? "avoid" : "keep_within",
                      start_of(region, outer_axis), length_of(region, outer_axis),
                      tests.empty() ? "true" : join(tests, " & "));
      if (known.insert(line).second) code_.line("{}", line);
    }
  }

  /// The whole warp takes the same branch. Unrolled, the slabs change names and need not move.
  void write_walk() {
    for (const int field : varying_) declare(field, pipeline_.fields[field].history + 1);
    code_.open(fmt::format("INGOT_ROLLED for (Index step = {}; step < count + {};)",
                           pipeline_.first_step, pipeline_.last_step));
    code_.open(fmt::format("INGOT_ROLLED while (interior.holds(begin + step - {}, {}))",
                           *lags_.rbegin(), *lags_.rbegin() - *lags_.begin() + tiles_.unroll));
    code_.open(fmt::format("INGOT_UNROLL for (int phase = 0; phase < {}; ++phase)", tiles_.unroll));
    write_step(/*is_interior=*/true);
    code_.close(2);
    code_.line("if (step == count + {}) break;", pipeline_.last_step);
    write_step(/*is_interior=*/false);
    code_.close();
  }

  void write_step(bool is_interior) {
    is_interior_ = is_interior;
    for (int lag = *lags_.begin(); lag <= *lags_.rbegin(); ++lag) {
      const std::string place = fmt::format("begin + step - ({})", lag);
      code_.line("const Index {} = {};", slab_at(lag),
                 is_interior ? place
                 : lag == *lags_.begin()
                     ? fmt::format("around<Index>({}, {})", place, extent(outer_axis))
                     : fmt::format("last_around({}, {})", slab_at(lag - 1), extent(outer_axis)));
    }
    // All the loads come first, so that they are in flight together.
    for (const int field : varying_) {
      const Field::Kind kind = stencil_.fields[field].kind;
      if (kind == Field::Kind::computed) continue;
      if (is_interior && (kind == Field::Kind::border || is_outside(field))) continue;
      write_load(field);
      if (has(outer_axis) && !stencil_.is_thin(stencil_.fields[field].region))
        write_prefetch(field);
    }
    for (const int field : varying_) {
      const auto& destination = stencil_.fields[field].destination;
      if (stencil_.fields[field].kind == Field::Kind::computed) write_values(field);
      if (destination && (destination->is_whole || !is_outside(field))) write_store(field);
    }
    for (const int field : varying_) {
      if (pipeline_.fields[field].history > 0) code_.line("age(field{});", field);
    }
    code_.line("++step;");
  }

  /// Whether the step is known to miss the field's region.
  bool is_outside(int field) const {
    return is_interior_ && stencil_.is_thin(stencil_.fields[field].region);
  }

  void open_rows(const schedule::Halo& halo) {
    code_.open(fmt::format("INGOT_UNROLL for (int row = {}; row < {}; ++row)",
                           top_margin() - halo.before[middle_axis],
                           top_margin() + tiles_.owned[middle_axis] + halo.after[middle_axis]));
  }

  void open_lanes() {
    code_.open(fmt::format("INGOT_UNROLL for (int lane = 0; lane < {}; ++lane)", tiles_.lanes()));
  }

  std::string coordinate(int field, GridAxis axis) const {
    return axis == outer_axis ? slab_of(field) : axis == middle_axis ? "y[row]" : "x[lane]";
  }

  /// Whether the point that `field` is at lies in its region.
  std::string is_inside(int field) {
    const Region& region = stencil_.fields[field].region;
    std::vector<std::string> tests;
    for (const GridAxis axis : schedule::grid_axes) {
      if (is_interior_ || stencil_.spans(region, axis)) continue;
      if (axis == outer_axis && is_loop_invariant(stencil_.fields[field])) continue;
      tests.push_back(fmt::format("is_among<Index>({}, {}, {})", coordinate(field, axis),
                                  start_of(region, axis), length_of(region, axis)));
    }
    return tests.empty() ? "true" : join(tests, " & ");
  }

  /// At the point that `field` is at.
  std::string index_of(int field, const GridAccess& access) {
    std::vector<std::string> terms;
    for (const GridAxis axis : schedule::grid_axes) {
      const SymInt stride = access.strides[axis];
      if (stride == 0 || !has(axis)) continue;
      terms.push_back(coordinate(field, axis) +
                      (stride == 1 ? "" : " * " + argument("stride", stride)));
    }
    // An offset that is zero this time may not be the next.
    if (!access.is_whole) {
      terms.push_back(
          argument(fmt::format("offset{}_{}_", field, access.buffer + 1), access.offset));
    }
    return join(terms, " + ");
  }

  std::string address_of(int field, const GridAccess& access) {
    const auto slot =
        std::ranges::find(signature_.operands, access.buffer, &schedule::Operand::instruction) -
        signature_.operands.begin();
    return fmt::format("{} + ({})", arguments_.buffer(static_cast<int>(slot)),
                       index_of(field, access));
  }

  bool has_vectors(const GridAccess& access) const {
    return access.is_whole && tiles_.lanes() > 1 &&
           stencil_.extents[inner_axis] % tiles_.lanes() == 0;
  }

  void write_load(int field) {
    const Field& input = stencil_.fields[field];
    open_rows(pipeline_.fields[field].halo);
    if (input.kind == Field::Kind::input && has_vectors(input.source)) {
      code_.line("constexpr int lane = 0;");
      code_.line("load_row(field{}[0][row], {});", field, address_of(field, input.source));
      return code_.close();
    }
    open_lanes();
    code_.line("field{}[0][row][lane] = load({}, {}({}));", field, address_of(field, input.source),
               input.kind == Field::Kind::border ? "!" : "", is_inside(field));
    code_.close(2);
  }

  /// Few warps fit beside so many registers, too few to cover memory's latency. Neighbouring tiles
  /// ask for the halo's rows.
  void write_prefetch(int field) {
    // Further ahead, all the tiles together would overflow the L2 cache.
    constexpr int distance = 2;
    const Field& input = stencil_.fields[field];
    const Pipeline::Timing& timing = pipeline_.fields[field];
    const bool is_border = input.kind == Field::Kind::border;
    open_rows({});
    is_border ? open_lanes() : code_.line("constexpr int lane = 0;");
    code_.line("prefetch({} + {} * i64({}), (step < count + {}){});",
               address_of(field, input.source), distance,
               argument("stride", input.source.strides[outer_axis]),
               timing.lag + timing.halo.after[outer_axis] - distance,
               is_border ? fmt::format(" & !({})", is_inside(field)) : "");
    code_.close(is_border ? 2 : 1);
  }

  std::string tap_text(int reader, const schedule::Tap& tap) {
    const Field& source = stencil_.fields[tap.field];
    if (source.kind == Field::Kind::index) return index_of(reader, source.source);
    const int down = tap.shift[middle_axis];
    const int right = tap.shift[inner_axis];
    const std::string row = fmt::format("field{}[{}][row{}]", tap.field,
                                        is_loop_invariant(source) ? 0 : pipeline_.age(reader, tap),
                                        down == 0 ? "" : fmt::format("{:+}", down));
    return right == 0 ? row + "[lane]" : fmt::format("neighbour({}, lane{:+})", row, right);
  }

  void write_values(int number) {
    const Field& field = stencil_.fields[number];
    if (is_outside(number) && field.old < 0) return;
    open_rows(pipeline_.fields[number].halo);
    open_lanes();
    std::string result =
        is_outside(number) ? tap_text(number, {field.old}) : write_operations(number);
    if (field.old >= 0 && !is_interior_) {
      result = fmt::format("op::where(bool({}), {}, {})", is_inside(number), result,
                           tap_text(number, {field.old}));
    }
    code_.line("field{}[0][row][lane] = {};", number, result);
    code_.close(2);
  }

  /// Gives the name of the result.
  std::string write_operations(int number) {
    const Field& field = stencil_.fields[number];
    for (size_t id = 0; id < field.values.size(); ++id) {
      const Value& value = field.values[id];
      std::vector<std::string> inputs;
      for (const ValueId input : value.inputs) {
        if (input != schedule::no_value) inputs.push_back(fmt::format("v{}", input));
      }
      code_.line("const {} v{} = {};", value_type(value), id,
                 value.kind == Value::Kind::load ? tap_text(number, field.taps[value.slot])
                 : value.kind == Value::Kind::scalar
                     ? arguments_.scalar(value.slot)
                     : fmt::format("{}({})", function_name(value), join(inputs)));
    }
    return fmt::format("v{}", field.values.size() - 1);
  }

  void write_store(int field) {
    const GridAccess& destination = stencil_.fields[field].destination.value();
    code_.open(fmt::format("if (owns_columns & is_among<Index>(step, {}, count))",
                           pipeline_.fields[field].lag));
    open_rows({});
    const std::string is_owned = fmt::format("(top + row < {}) & (left + lane < {})",
                                             extent(middle_axis), extent(inner_axis));
    if (has_vectors(destination)) {
      code_.line("constexpr int lane = 0;");
      code_.line("store_row({}, field{}[0][row], {});", address_of(field, destination), field,
                 is_owned);
      return code_.close(2);
    }
    open_lanes();
    code_.line("store({}, field{}[0][row][lane], {}{});", address_of(field, destination), field,
               is_owned, destination.is_whole ? "" : " & " + is_inside(field));
    code_.close(3);
  }

  const TiledStencil& tiles_;
  const schedule::Stencil& stencil_;
  const schedule::Pipeline& pipeline_;
  bool is_wide_;
  Kernel signature_;
  Arguments arguments_;
  Code code_;
  /// The fields that are needed and held in registers.
  std::vector<int> invariant_;
  std::vector<int> varying_;
  /// Of those that vary.
  std::set<int> lags_;
  /// Whether the step that is being written lies in every wide region, and in no thin one.
  bool is_interior_ = false;
};

}  // namespace

Launchable write_cuda(const TiledStencil& tiles) {
  return StencilWriter(tiles, needs_wide_indices(tiles.stencil)).write();
}

}  // namespace ingot::codegen
