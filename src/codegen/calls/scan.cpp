// The launches of a scan. A GPU scans rows in a single pass. Columns, and everything on the CPU,
// are walked in order, and cut into chunks if they are too few to fill the device.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "codegen/calls/calls.hpp"
#include "codegen/calls/instance.hpp"

namespace ingot::codegen {
namespace {

using graph::ScanShape;

/// The columns that a CPU task walks side by side.
constexpr int64_t cpu_strip = 1024;

class ScanWriter {
 public:
  explicit ScanWriter(const Call& call)
      : call_(call),
        shape_(graph::unpack_scan_shape(call.program.parameters(call.id))),
        in_(info(call.input(0).dtype)),
        out_(info(call.result().dtype)),
        state_(info(is_half(call.result().dtype) ? float32 : call.result().dtype)) {}

  std::vector<Launchable> write() const {
    return call_.target.is_gpu() && shape_.inner == 1 ? single_pass() : in_chunks();
  }

 private:
  std::vector<Launchable> single_pass() const {
    constexpr int bytes_in_a_thread = 128;
    const int per_thread = bytes_in_a_thread / state_.bytes;
    const int64_t size = call_.result().size;
    const int64_t tiles = ceil_div(size, int64_t{template_threads} * per_thread);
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
    launches.push_back(instance("scan_rows", fmt::format("{}, {}", template_threads, per_thread))
                           .input(in_.kernel_type, "in", call_.input_id(0))
                           .output(out_.kernel_type, "out", call_.id)
                           .scratch("u64", "slots", slot_bytes)
                           .counters()
                           .number("size", size)
                           .number("length", shape_.length)
                           .resident_blocks(state_.bytes == 4 ? 4 : 3)
                           .finish(name("rows", in_), tiles));
    return launches;
  }

  /// Totals each chunk, scans the totals in place, then scans each chunk from its predecessors'.
  std::vector<Launchable> in_chunks() const {
    const int64_t chunk = ceil_div(shape_.length, wanted_chunks());
    const ScanShape totals{shape_.outer, ceil_div(shape_.length, chunk), shape_.inner};
    const int64_t bytes =
        totals.length == 1 ? 0 : totals.outer * totals.length * totals.inner * state_.bytes;
    const std::string_view state = state_.kernel_type;
    const std::string strip = call_.target.is_gpu() ? "" : std::to_string(cpu_strip);

    std::vector<Launchable> launches;
    if (totals.length > 1) {
      launches.push_back(over_chunks(instance("total_chunks", strip)
                                         .input(in_.kernel_type, "in", call_.input_id(0))
                                         .scratch(state, "totals", bytes),
                                     name("totals", in_), shape_, chunk));
      launches.push_back(over_chunks(instance("scan_chunks", strip)
                                         .scratch(fmt::format("const {}", state), "in", bytes)
                                         .scratch(state, "out", bytes)
                                         .scratch(state, "totals", bytes),
                                     name("chunks", state_), totals, totals.length));
    }
    launches.push_back(over_chunks(instance("scan_chunks", strip)
                                       .input(in_.kernel_type, "in", call_.input_id(0))
                                       .output(out_.kernel_type, "out", call_.id)
                                       .scratch(state, "totals", bytes),
                                   name("chunks", in_), shape_, chunk));
    return launches;
  }

  /// The walks along the scanned axis that can run at once, with no chunks.
  int64_t walks(const ScanShape& shape) const {
    return shape.outer * (call_.target.is_gpu() ? shape.inner : ceil_div(shape.inner, cpu_strip));
  }

  /// Chunks cost a second read of the input. Their totals are walked in order too, so there are no
  /// more of them than a chunk has elements.
  int64_t wanted_chunks() const {
    const Target& target = call_.target;
    if (call_.result().size < target.tuned_points) return 1;
    const int64_t enough_walks = target.is_gpu() ? 512 * target.multiprocessors : 32;
    if (walks(shape_) >= enough_walks) return 1;
    const auto most = static_cast<int64_t>(std::sqrt(static_cast<double>(shape_.length)));
    return std::min(8 * enough_walks / walks(shape_), most);
  }

  Launchable over_chunks(Instance& instance, std::string name, const ScanShape& shape,
                         int64_t chunk) const {
    const int64_t all_walks = walks(shape) * ceil_div(shape.length, chunk);
    instance.number("length", shape.length)
        .number("inner", shape.inner)
        .number("chunk", chunk)
        .number("walks", all_walks);
    if (call_.target.is_gpu()) {
      return instance.finish(std::move(name), ceil_div(all_walks, template_threads));
    }
    const int64_t in_a_task =
        ceil_div(call_.target.tuned_points / 2, chunk * std::min(shape.inner, cpu_strip));
    return instance.number("walks_in_a_task", in_a_task)
        .finish(std::move(name), ceil_div(all_walks, in_a_task));
  }

  /// `sizes` are the template arguments that follow the accumulator, if any.
  Instance instance(std::string_view function, std::string_view sizes) const {
    const bool is_sum = call_.routine() == graph::Routine::cumulative_sum;
    return {call_.target, "scan",
            fmt::format("{}<{}<{}>{}{}>", function, is_sum ? "RunningSum" : "Product",
                        state_.kernel_type, sizes.empty() ? "" : ", ", sizes)};
  }

  std::string name(std::string_view part, const DtypeInfo& read) const {
    return fmt::format("{}_{}_{}", graph::name(call_.routine()), part, read.kernel_type);
  }

  const Call& call_;
  ScanShape shape_;
  const DtypeInfo& in_;
  const DtypeInfo& out_;
  const DtypeInfo& state_;
};

}  // namespace

std::vector<Launchable> write_scan(const Call& call) { return ScanWriter(call).write(); }

}  // namespace ingot::codegen
