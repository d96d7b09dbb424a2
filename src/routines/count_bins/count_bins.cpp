#include "routines/count_bins/count_bins.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ingot/indexing.hpp"
#include "routines/count_bins/baseline.hpp"
#include "routines/instance.hpp"

namespace ingot::routines {
namespace {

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
    constexpr int resident_blocks = 5;
    const int64_t blocks =
        std::min<int64_t>(ceil_div(size_, least_in_a_thread * template_threads),
                          int64_t{resident_blocks} * call_.target.multiprocessors);
    return {Instance(call_.target, "bins", "clear_bins")
                .output("u64", "totals", call_.out())
                .number("bins", bins_)
                .finish("clear_bins", ceil_div(bins_, template_threads)),
            filling()
                .output(total_, "totals", call_.out())
                .launch_bounds(template_threads, resident_blocks)
                .finish(name(), blocks)};
  }

  /// Each task fills a table of its own. Their number depends on the sizes alone, and they are
  /// added in order, so weights sum to the same bits on any number of threads.
  std::vector<Launchable> for_cpu() const {
    constexpr int64_t most_tables = 64;
    const int64_t in_a_task = call_.target.medium_points / 2;
    const int64_t tables =
        std::clamp<int64_t>(size_ / std::max(2 * bins_, in_a_task), 1, most_tables);
    const auto fill = [&](Instance& instance, int64_t stride) {
      return instance.number("stride", stride)
          .number("chunk", ceil_div(size_, tables))
          .finish(name(), tables);
    };
    if (tables == 1) return {fill(filling().output(total_, "tables", call_.out()), 0)};

    // The margin keeps two threads' totals out of one cache line.
    const int64_t stride = bins_ + 16;
    const int64_t bytes = tables * stride * info(call_.result().dtype).bytes;
    return {fill(filling().scratch(total_, "tables", bytes), stride),
            Instance(call_.target, "bins", "add_tables")
                .baseline(add_tables_baseline(has_weights()))
                .scratch(total_, "tables", bytes)
                .output(total_, "totals", call_.out())
                .number("count", tables)
                .number("stride", stride)
                .number("bins", bins_)
                .number("chunk", ceil_div(in_a_task, tables))
                .finish(fmt::format("add_tables_{}", total_),
                        ceil_div(bins_, ceil_div(in_a_task, tables)))};
  }

 private:
  bool has_edges() const { return &call_.routine() == &histogram_routine; }
  bool has_weights() const { return call_.input_count() == 2 && !has_edges(); }
  std::string_view type_of(int input) const { return info(call_.input(input).dtype).kernel_type; }

  const char* function() const {
    return has_edges() ? "count_even_bins" : has_weights() ? "weigh_bins" : "count_bins";
  }
  std::string name() const { return fmt::format("{}_{}", function(), type_of(0)); }

  /// With the arguments that start the list on both kinds of device.
  Instance filling() const {
    const Dtype dtype = call_.input(0).dtype;
    Instance instance(call_.target, "bins", function());
    instance.baseline(has_edges() ? count_even_bins_baseline(dtype)
                                  : fill_table_baseline(dtype, has_weights()));
    instance.input(type_of(0), "elements", call_.in(0));
    if (call_.input_count() == 2) {
      instance.input(type_of(1), has_edges() ? "edges" : "weights", call_.in(1));
    }
    instance.number("size", size_).number("bins", bins_);
    return instance;
  }

  const Call& call_;
  int64_t size_;
  int64_t bins_;
  std::string_view total_;
};

std::vector<Launchable> write_count_bins(const Call& call) {
  return call.target.is_gpu() ? BinWriter(call).for_gpu() : BinWriter(call).for_cpu();
}

/// Only sums of weights have one.
void pull_back_bins(Backward& pass, graph::Words /*parameters*/) {
  pass.give(1, take(pass.gradient(), pass.input(0)));
}

}  // namespace

constexpr Routine count_bins_routine{
    "count_bins", write_count_bins, {Keeps::other_inputs, pull_back_bins}};
constexpr Routine histogram_routine{"histogram", write_count_bins, no_derivative};

}  // namespace ingot::routines
