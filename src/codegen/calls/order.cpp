// The launches of sorts, which are a library's, and of counts in bins.
#include "codegen/library/order.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/calls/calls.hpp"
#include "codegen/calls/instance.hpp"
#include "codegen/calls/library_call.hpp"

namespace ingot::codegen {
namespace {

uint64_t bits_of_infinity(Dtype dtype) {
  switch (dtype) {
    case float16: return 0x7c00;
    case bfloat16: return 0x7f80;
    case float32: return 0x7f80'0000;
    case float64: return 0x7ff0'0000'0000'0000;
    default: return 0;
  }
}

Ranking ranking_of(Dtype dtype) {
  const int bytes = info(dtype).bytes;
  const bool has_sign = is_signed(dtype) || is_floating(dtype);
  return {bytes, has_sign ? uint64_t{1} << (8 * bytes - 1) : 0, bits_of_infinity(dtype)};
}

class BinWriter {
 public:
  explicit BinWriter(const Call& call)
      : call_(call),
        size_(call.input(0).size),
        bins_(call.result().size),
        total_(info(call.result().dtype).kernel_type) {}

  /// Blocks add to the result with atomics.
  std::vector<Launchable> for_gpu() const {
    constexpr int64_t least_in_a_thread = 16;
    const int64_t blocks = std::min<int64_t>(ceil_div(size_, least_in_a_thread * template_threads),
                                             int64_t{6} * call_.target.multiprocessors);
    return {Instance(call_.target, "bins", "clear_bins")
                .output("u64", "totals", call_.id)
                .number("bins", bins_)
                .finish("clear_bins", ceil_div(bins_, template_threads)),
            filling().output(total_, "totals", call_.id).finish(name(), blocks)};
  }

  /// Each task fills a table of its own. Their number depends on the sizes alone, and they are
  /// added in order, so weights sum to the same bits on any number of threads.
  std::vector<Launchable> for_cpu() const {
    constexpr int64_t most_tables = 64;
    const int64_t in_a_task = call_.target.tuned_points / 2;
    const int64_t tables =
        std::clamp<int64_t>(size_ / std::max(2 * bins_, in_a_task), 1, most_tables);
    const auto fill = [&](Instance& instance, int64_t stride) {
      return instance.number("stride", stride)
          .number("chunk", ceil_div(size_, tables))
          .finish(name(), tables);
    };
    if (tables == 1) return {fill(filling().output(total_, "tables", call_.id), 0)};

    // The margin keeps two threads' totals out of one cache line.
    const int64_t stride = bins_ + 16;
    const int64_t bytes = tables * stride * info(call_.result().dtype).bytes;
    return {fill(filling().scratch(total_, "tables", bytes), stride),
            Instance(call_.target, "bins", "add_tables")
                .scratch(total_, "tables", bytes)
                .output(total_, "totals", call_.id)
                .number("count", tables)
                .number("stride", stride)
                .number("bins", bins_)
                .number("chunk", ceil_div(in_a_task, tables))
                .finish(fmt::format("add_tables_{}", total_),
                        ceil_div(bins_, ceil_div(in_a_task, tables)))};
  }

 private:
  bool has_weights() const { return call_.result().input_count == 2; }
  std::string_view index_type() const { return info(call_.input(0).dtype).kernel_type; }

  std::string name() const {
    return fmt::format("{}_bins_{}", has_weights() ? "weigh" : "count", index_type());
  }

  /// With the arguments that start the list on both kinds of device.
  Instance filling() const {
    Instance instance(call_.target, "bins", has_weights() ? "weigh_bins" : "count_bins");
    instance.input(index_type(), "indices", call_.input_id(0));
    if (has_weights()) instance.input("f64", "weights", call_.input_id(1));
    instance.number("size", size_).number("bins", bins_);
    return instance;
  }

  const Call& call_;
  int64_t size_;
  int64_t bins_;
  std::string_view total_;
};

}  // namespace

Launchable write_sort(const Call& call) {
  const Dtype dtype = call.input(0).dtype;
  const int64_t length = call.program.parameters(call.id)[0];
  const int64_t rows = call.result().size / length;
  const SortArguments arguments{.rows = rows,
                                .length = length,
                                .ranking = ranking_of(dtype),
                                .gives_positions = call.routine() == graph::Routine::argsort};
  return LibraryCall(LibraryFunction::sort, arguments)
      .buffer(&SortArguments::in, call.input_id(0))
      .buffer(&SortArguments::out, call.id)
      .finish(fmt::format("{}_{}", graph::name(call.routine()), info(dtype).kernel_type),
              fmt::format("rows: {}, of length {}", rows, length));
}

std::vector<Launchable> write_count_bins(const Call& call) {
  return call.target.is_gpu() ? BinWriter(call).for_gpu() : BinWriter(call).for_cpu();
}

}  // namespace ingot::codegen
