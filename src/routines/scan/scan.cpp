// The launches of a scan. A GPU scans rows in a single pass, which for the sum of one long row is
// CUB's. Columns, and everything on the CPU, are walked in order, and cut into chunks if they are
// too few to fill the device. On a GPU a thread walks each column, or a block a band of a few.
#include "routines/scan/scan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "record/primitives.hpp"
#include "routines/cub/cub.hpp"
#include "routines/fallback.hpp"
#include "routines/instance.hpp"
#include "routines/scan/baseline.hpp"
#include "routines/scan/derivatives.hpp"
#include "routines/scan/fold.hpp"

namespace ingot::routines {
namespace {

/// As the CUB part names it, if that can sum `dtype`.
std::optional<RunningSumArguments::Element> summed_element(Dtype dtype) {
  switch (dtype) {
    case int64:
    case uint64: return RunningSumArguments::Element::integer64;
    case float32: return RunningSumArguments::Element::real32;
    case float64: return RunningSumArguments::Element::real64;
    default: return std::nullopt;
  }
}

/// What a scan carries from one element to the next.
struct ScanState {
  ScanState(Dtype result, bool is_sum, bool is_gpu)
      : element(info(scanned_dtype(result, is_sum, is_gpu))),
        type(element.kernel_type),
        bytes(element.bytes) {
    accumulator = fmt::format("{}<{}>", is_sum ? "RunningSum" : "Product", element.kernel_type);
    if (is_sum || !is_inexact(result)) return;
    // A product of floats has an int64 exponent beside it.
    type = accumulator + "::State";
    bytes = std::max(element.bytes, 8) + 8;
  }

  const DtypeInfo& element;
  std::string accumulator;
  std::string type;
  int bytes;
};

class ScanWriter {
 public:
  explicit ScanWriter(const Call& call)
      : call_(call),
        scan_(Scan::unpack(call.parameters())),
        in_(info(call.input(0).dtype)),
        out_(info(call.result().dtype)),
        state_(scan_.epilogue.is_identity() ? call.result().dtype : scan_.epilogue.element_dtype(),
               is_sum(), call.target.is_gpu()) {}

  std::vector<Launchable> write() const {
    if (!call_.target.is_gpu() || shape_.inner != 1) return in_chunks();
    if (const auto launch = by_cub()) return {*launch};
    if (const auto launch = in_spans()) return {*launch};
    return in_tiles();
  }

 private:
  bool is_sum() const { return &call_.routine() == &cumsum_routine; }
  /// A thread holds up to 128 bytes.
  int per_thread() const { return 128 / state_.bytes; }
  int64_t tile_size() const { return int64_t{template_threads} * per_thread(); }
  int resident_blocks() const { return state_.bytes == 4 ? 4 : 3; }

  /// Only for a row so long that speed matters, since CUB's float sums vary from run to run.
  std::optional<Launchable> by_cub() const {
    const auto element = summed_element(call_.input(0).dtype);
    const bool is_long_row = shape_.outer == 1 && shape_.length >= call_.target.large_points;
    const bool is_bare = scan_.prologue.is_identity() && scan_.epilogue.is_identity();
    // Sums that an epilogue has used must come out the same again.
    const bool is_first = !call_.program[call_.id].was_demanded;
    if (!call_.target.has_cub || !is_sum() || !is_long_row || !element || !is_bare || !is_first) {
      return std::nullopt;
    }
    return LibraryCall(RunningSumArguments{.length = shape_.length, .element = *element})
        .buffer(&RunningSumArguments::in, call_.in(0))
        .buffer(&RunningSumArguments::out, call_.out())
        .finish(name("row", in_), fmt::format("one row, of length {}", shape_.length));
  }

  /// Where a block can hold some whole rows, or they are enough to fill the device with a warp
  /// each.
  std::optional<Launchable> in_spans() const {
    const int64_t size = call_.result().size;
    if (size <= tile_size()) return std::nullopt;
    // Each span starts on a whole 16-byte vector.
    const int64_t span = std::lcm(shape_.length, 16 / state_.element.bytes);
    if (span <= tile_size()) {
      const int64_t held = tile_size() / span * span;
      return over_spans(
                 instance("scan_held_spans", fmt::format("{}, {}", template_threads, per_thread())),
                 held)
          .finish(name("held_spans", in_), ceil_div(size, held));
    }
    const int64_t spans = ceil_div(size, span);
    if (spans < int64_t{16} * call_.target.multiprocessors) return std::nullopt;
    return over_spans(instance("scan_spans", std::to_string(per_thread())), span)
        .launch_bounds(template_threads, resident_blocks())
        .finish(name("spans", in_), ceil_div(spans, template_threads / warp_size));
  }

  Instance over_spans(Instance scan, int64_t span) const {
    return with_output(with_input(std::move(scan)))
        .number("size", call_.result().size)
        .number("length", shape_.length)
        .number("span", span);
  }

  std::vector<Launchable> in_tiles() const {
    const int64_t size = call_.result().size;
    const int64_t tiles = ceil_div(size, tile_size());
    // TileTree has under 32/31 of a node for each tile, and a slot for each 4 bytes of a node.
    const int64_t slots = tiles == 1 ? 0 : (tiles + tiles / 31) * state_.bytes / 4;
    const int64_t slot_bytes = 8 * slots;

    std::vector<Launchable> launches;
    if (slots > 0) {
      launches.push_back(Instance(call_.target, "scan", "clear_slots")
                             .scratch("u64", "slots", slot_bytes)
                             .number("count", slots)
                             .finish("clear_scan_slots", ceil_div(slots, template_threads)));
    }
    launches.push_back(
        with_output(with_input(instance("scan_rows",
                                        fmt::format("{}, {}", template_threads, per_thread()))))
            .scratch("u64", "slots", slot_bytes)
            .counters()
            .number("size", size)
            .number("length", shape_.length)
            .launch_bounds(template_threads, resident_blocks())
            .finish(name("rows", in_), tiles));
    return launches;
  }

  /// Totals each chunk, scans the totals in place, then scans each chunk from its predecessors'.
  std::vector<Launchable> in_chunks() const {
    const int64_t chunk = ceil_div(shape_.length, has_bands() ? wanted_bands() : wanted_chunks());
    const ScanShape totals{shape_.outer, ceil_div(shape_.length, chunk), shape_.inner};
    const int64_t bytes =
        totals.length == 1 ? 0 : totals.outer * totals.length * totals.inner * state_.bytes;
    const std::string_view state = state_.type;
    const std::string_view unit = has_bands() ? "bands" : "chunks";
    const ScanBaselines baselines = scan_baselines(call_.input(0).dtype, is_sum());

    std::vector<Launchable> launches;
    if (totals.length > 1) {
      launches.push_back(over_chunks(with_input(walker("total", unit))
                                         .baseline(baselines.total_chunks)
                                         .scratch(state, "totals", bytes),
                                     name("totals", in_), shape_, chunk));
      Instance in_place = walker("scan", unit).baseline(baselines.scan_totals);
      pass_through({}, in_place.scratch(fmt::format("const {}", state), "in", bytes));
      pass_through({}, in_place.scratch(state, "out", bytes));
      launches.push_back(over_chunks(in_place.scratch(state, "totals", bytes),
                                     name(unit, state_.element), totals, totals.length));
    }
    launches.push_back(over_chunks(with_output(with_input(walker("scan", unit)))
                                       .baseline(baselines.scan_chunks)
                                       .scratch(state, "totals", bytes),
                                   name(unit, in_), shape_, chunk));
    return launches;
  }

  Instance with_input(Instance scan) const {
    pass_through(scan_.prologue, scan.input(in_.kernel_type, "in", call_.in(0)));
    return scan;
  }

  Instance with_output(Instance scan) const {
    pass_through(scan_.epilogue, scan.output(out_.kernel_type, "out", call_.out()));
    return scan;
  }

  void pass_through(const ElementFunction& function, Instance& scan) const {
    if (call_.target.is_gpu()) function.apply(call_, scan);
  }

  Instance walker(std::string_view verb, std::string_view unit) const {
    const std::string sizes = has_bands() ? fmt::format("{}, {}", template_threads, band_steps())
                              : call_.target.is_gpu() ? ""
                                                      : std::to_string(cpu_strip);
    return instance(fmt::format("{}_{}", verb, unit), sizes);
  }

  /// The rows of a band's tile that one thread scans.
  int band_steps() const { return (per_thread() - 1) | 1; }

  /// Whether blocks walk bands: where threads that walk columns would not fill a warp's loads, or
  /// would need chunks anyway.
  bool has_bands() const {
    const bool fills_tiles = shape_.length * shape_.inner >= tile_size() / 2;
    return call_.target.is_gpu() && fills_tiles && shape_.inner <= template_threads / 2 &&
           (shape_.inner < warp_size || wanted_chunks() > 1);
  }

  /// As many as run at once.
  int64_t wanted_bands() const {
    const int64_t resident = int64_t{resident_blocks()} * call_.target.multiprocessors;
    const int64_t tile_rows = template_threads / shape_.inner * band_steps();
    const int64_t tiles = ceil_div(shape_.length, tile_rows);
    // Walking a few tiles takes less time than two more launches.
    return tiles <= 4 ? 1 : std::clamp<int64_t>(resident / shape_.outer, 1, tiles);
  }

  /// The walks along the scanned axis that can run at once, with no chunks.
  int64_t walks(const ScanShape& shape) const {
    return shape.outer * (call_.target.is_gpu() ? shape.inner : ceil_div(shape.inner, cpu_strip));
  }

  /// Chunks cost a second read of the input. Their totals are walked in order too, so there are no
  /// more of them than a chunk has elements.
  int64_t wanted_chunks() const {
    const Target& target = call_.target;
    if (call_.result().size < target.medium_points) return 1;
    const int64_t enough_walks = target.is_gpu() ? 512 * target.multiprocessors : 32;
    if (walks(shape_) >= enough_walks) return 1;
    const auto most = static_cast<int64_t>(std::sqrt(static_cast<double>(shape_.length)));
    return std::min(8 * enough_walks / walks(shape_), most);
  }

  Launchable over_chunks(Instance& instance, std::string name, const ScanShape& shape,
                         int64_t chunk) const {
    const int64_t chunks = ceil_div(shape.length, chunk);
    instance.number("length", shape.length).number("inner", shape.inner).number("chunk", chunk);
    if (has_bands()) {
      return instance.launch_bounds(template_threads, resident_blocks())
          .finish(std::move(name), shape.outer * chunks);
    }
    const int64_t all_walks = walks(shape) * chunks;
    instance.number("walks", all_walks);
    if (call_.target.is_gpu()) {
      return instance.finish(std::move(name), ceil_div(all_walks, template_threads));
    }
    const int64_t in_a_task =
        ceil_div(call_.target.medium_points / 2, chunk * std::min<int64_t>(shape.inner, cpu_strip));
    return instance.number("walks_in_a_task", in_a_task)
        .finish(std::move(name), ceil_div(all_walks, in_a_task));
  }

  /// `sizes` are the template arguments that follow the accumulator, if any.
  Instance instance(std::string_view function, std::string_view sizes) const {
    return {
        call_.target, "scan",
        fmt::format("{}<{}{}{}>", function, state_.accumulator, sizes.empty() ? "" : ", ", sizes)};
  }

  std::string name(std::string_view part, const DtypeInfo& read) const {
    return fmt::format("{}_{}_{}", call_.routine().name, part, read.kernel_type);
  }

  const Call& call_;
  Scan scan_;
  const ScanShape& shape_ = scan_.shape;
  const DtypeInfo& in_;
  const DtypeInfo& out_;
  ScanState state_;
};

std::vector<Launchable> write_scan(const Call& call) { return ScanWriter(call).write(); }

template <const Routine& routine>
void fold_into(graph::Program& program, const Target& target) {
  fold_into_scans(routine, program, target);
}

/// Instruction 1 is the running sum of the buffer that is instruction 0.
graph::Program program_of(const RunningSumArguments& sum) {
  using Element = RunningSumArguments::Element;
  graph::Instruction row{};
  row.kind = graph::Kind::buffer;
  row.dtype = sum.element == Element::integer64 ? int64
              : sum.element == Element::real32  ? float32
                                                : float64;
  row.size = sum.length;

  graph::Parameters parameters;
  pack(graph::Invocation{&cumsum_routine, std::array<int64_t, 3>{1, sum.length, 1}}, parameters);
  graph::Instruction sums = row;
  sums.kind = graph::Kind::call;
  sums.input_count = 1;
  sums.attribute_count = static_cast<uint16_t>(parameters.words().size());

  graph::Program program;
  program.instructions = {row, sums};
  program.attribute_words.assign(parameters.words().begin(), parameters.words().end());
  return program;
}

/// The fallback runs what would have been planned for a GPU with no CUB part.
void sum_without_cub(const RunningSumArguments& arguments, Backend& gpu) {
  Target target = gpu.target();
  target.has_cub = false;
  std::vector<Launchable> launches = write_scan({program_of(arguments), 1, target});
  int64_t scratch_bytes = 0;
  for (const auto& code : launches)
    scratch_bytes = std::max(scratch_bytes, code.partial_bytes.specialized());
  const auto scratch = gpu.allocate(scratch_bytes);

  for (Launchable& code : launches) {
    for (const Binding& binding : code.bindings) {
      const void* address = scratch->address();
      if (binding.kind == Binding::Kind::counters) address = gpu.counters();
      if (binding.kind == Binding::Kind::buffer) {
        address = binding.instruction == 0 ? arguments.in : arguments.out;
      }
      std::memcpy(&code.arguments[binding.offset], &address, sizeof address);
    }
    gpu.launch(*load_source(gpu, code.source), {code.blocks.specialized(), code.threads},
               code.arguments);
  }
}

}  // namespace

constexpr Routine cumsum_routine{.name = "cumsum",
                                 .launches = write_scan,
                                 .derivative = {Keeps::nothing, pull_back_cumsum},
                                 .fold = fold_into<cumsum_routine>};
constexpr Routine cumprod_routine{.name = "cumprod",
                                  .launches = write_scan,
                                  .derivative = {Keeps::everything, pull_back_cumprod},
                                  .fold = fold_into<cumprod_routine>};

Array scan(const Routine& routine, const Array& a, int axis, Dtype dtype) {
  const Shape& shape = a.shape();
  if (a.size() == 0 || shape[axis] == 1) return record::copy(routine.name, a, shape, dtype);
  const int64_t inner = graph::Layout::row_major(shape).strides[axis];
  const std::array parameters{a.size() / (shape[axis] * inner), shape[axis], inner};
  return record::call(routine, {a}, shape, dtype, parameters);
}

bool run(const RunningSumArguments& arguments, Backend& gpu) {
  if (call_cub("cumsum", &CubPart::running_sum, arguments, gpu)) return true;
  sum_without_cub(arguments, gpu);
  return false;
}

}  // namespace ingot::routines
