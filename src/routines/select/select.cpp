#include "routines/select/select.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "ingot/autodiff.hpp"
#include "ingot/indexing.hpp"
#include "record/primitives.hpp"
#include "routines/instance.hpp"
#include "routines/library_call.hpp"
#include "routines/sort/sort.hpp"
#include "runtime_kernels/select_state.hpp"

namespace ingot::routines {
namespace {

static_assert(kernel::select_threads == template_threads);

/// With fewer elements than bins, a block would be faster to sort them on chip.
constexpr int64_t least_in_a_select_block = kernel::select_bins;

struct Selection {
  Selected what;
  int64_t length;
  int64_t ranks_in_row;
  int64_t results_in_row;

  template <class Self, class Visit>
  static void for_each_field(Self& self, Visit visit) {
    visit(self.what);
    visit(self.length);
    visit(self.ranks_in_row);
    visit(self.results_in_row);
  }

  bool gives_positions() const {
    return what == Selected::greatest || what == Selected::argpartition;
  }
};

/// The inputs are the rows and the ranks.
class SelectWriter {
 public:
  explicit SelectWriter(const Call& call)
      : call_(call),
        selection_(unpacked<Selection>(call.parameters())),
        ranking_(ranking_of(call.input(0).dtype)),
        rows_(call.input(0).size / selection_.length),
        rank_stride_(call.input(1).size == selection_.ranks_in_row ? 0 : selection_.ranks_in_row) {}

  std::vector<Launchable> for_cpu() const {
    const SelectArguments arguments{.what = selection_.what,
                                    .ranking = ranking_,
                                    .rows = rows_,
                                    .length = selection_.length,
                                    .ranks_in_row = selection_.ranks_in_row,
                                    .rank_stride = rank_stride_,
                                    .results_in_row = selection_.results_in_row};
    return {LibraryCall(arguments)
                .buffer(&SelectArguments::in, call_.in(0))
                .buffer(&SelectArguments::ranks, call_.in(1))
                .buffer(&SelectArguments::out, call_.out())
                .finish(name(), fmt::format("rows: {}, of length {}", rows_, selection_.length))};
  }

  /// Blocks that share a search meet between its steps, which are then a launch each.
  std::vector<Launchable> for_gpu() const {
    const bool partitions =
        selection_.what == Selected::partition || selection_.what == Selected::argpartition;
    if (partitions &&
        (selection_.ranks_in_row > 1 || selection_.length <= least_in_a_select_block)) {
      return {sort_launch(call_, selection_.length, selection_.gives_positions())};
    }
    const int steps = kernel::select_digits(8 * ranking_.bytes) + 1;
    if (parts() == 1) return {launch_steps(0, steps)};

    const int64_t words = searches() * int64_t{sizeof(kernel::SharedSearch) / sizeof(uint64_t)};
    std::vector<Launchable> launches{Instance(call_.target, "bins", "clear_bins")
                                         .scratch("u64", "totals", scratch_bytes())
                                         .number("bins", words)
                                         .finish("clear_bins", ceil_div(words, template_threads))};
    for (int step = 0; step < steps; ++step) launches.push_back(launch_steps(step, step + 1));
    return launches;
  }

 private:
  std::string name() const {
    return fmt::format("{}_{}", call_.routine().name, info(call_.input(0).dtype).kernel_type);
  }

  /// There is one for each rank of each row.
  int64_t searches() const { return rows_ * selection_.ranks_in_row; }

  /// For about two waves of blocks, while the histograms stay small beside the elements. A block
  /// counts in 32 bits.
  int64_t part_length() const {
    const int64_t blocks = int64_t{2} * resident_blocks * call_.target.multiprocessors;
    const int64_t even =
        ceil_div(selection_.length, std::max<int64_t>((blocks + searches() / 2) / searches(), 1));
    const int64_t bytes_for_a_bin = 4 * sizeof(uint32_t) * selection_.ranks_in_row;
    const int64_t least =
        kernel::select_bins * std::max<int64_t>(8, bytes_for_a_bin / ranking_.bytes);
    return std::min<int64_t>(std::max(ceil_div(even, template_threads) * template_threads, least),
                             1 << 30);
  }

  int64_t parts() const { return ceil_div(selection_.length, part_length()); }

  int64_t scratch_bytes() const {
    if (parts() == 1) return 0;
    return searches() *
           (int64_t{sizeof(kernel::SharedSearch)} + parts() * int64_t{sizeof(kernel::SearchPart)});
  }

  Launchable launch_steps(int first, int end) const {
    const std::string word = fmt::format("u{}", 8 * ranking_.bytes);
    const std::string function =
        fmt::format("radix_select<SelectOrder<{}, {:#x}, {:#x}, {}>>", word, ranking_.sign,
                    ranking_.infinity, selection_.what == Selected::greatest);
    return Instance(call_.target, "select", function)
        .launch_bounds(template_threads, resident_blocks)
        .input(word, "elements", call_.in(0))
        .input("i64", "ranks", call_.in(1))
        .output(selection_.gives_positions() ? "i64" : word, "out", call_.out())
        .scratch("SharedSearch", "searches", scratch_bytes())
        .number("length", selection_.length)
        .number("ranks_in_row", selection_.ranks_in_row)
        .number("rank_stride", rank_stride_)
        .number("results_in_search", selection_.results_in_row / selection_.ranks_in_row)
        .number("parts", parts())
        .number("part_length", part_length())
        .number("first_step", first)
        .number("end_step", end)
        .finish(name(), searches() * parts());
  }

  static constexpr int resident_blocks = 4;

  const Call& call_;
  Selection selection_;
  Ranking ranking_;
  int64_t rows_;
  int64_t rank_stride_;
};

std::vector<Launchable> write_select(const Call& call) {
  return call.target.is_gpu() ? SelectWriter(call).for_gpu() : SelectWriter(call).for_cpu();
}

/// As if it had sorted the rows.
void pull_back_selection(Backward& pass, graph::Words parameters) {
  const Array& a = pass.input(0);
  const Array g = pass.gradient();
  if (unpacked<Selection>(parameters).what == Selected::partition) {
    return pass.give(0, unsorted(take_along_axis(g, argsort_rows(pass.result())), a));
  }
  const auto at_ranks = [&](const Array& rows) { return take_along_axis(rows, pass.input(1)); };
  pass.give(0, unsorted(vjp(at_ranks, a).pullback(g), a));
}

constexpr Routine select_routine{"select", write_select, {Keeps::everything, pull_back_selection}};

Array record_selection(Selected what, const Array& a, const Array& ranks, int64_t results_in_row) {
  const Selection selection{what, a.shape(-1), ranks.shape(-1), results_in_row};
  Shape shape = a.shape();
  shape[a.ndim() - 1] = results_in_row;
  return record::call(select_routine, {a, ranks}, shape,
                      selection.gives_positions() ? int64 : a.dtype(), packed(selection).words());
}

/// One rank needs no transfer.
Array listed_ranks(std::span<const int64_t> ranks, Device device) {
  if (ranks.size() == 1) return record::copy("select", Array(ranks[0]), {1}, int64, device);
  return record::from_host(ranks.data(), {std::ssize(ranks)}, int64, device);
}

}  // namespace

bool is_worth_selecting(const Array& a, int64_t ranks) {
  if (is_complex(a.dtype())) return false;
  // The CPU sorts short rows in its registers. A GPU reads the row anew for each rank.
  if (a.device() == Device::cpu()) return a.shape(-1) > 32 * ranks;
  return a.shape(-1) > least_in_a_select_block * ranks && ranks <= 8;
}

bool is_worth_selecting_greatest(const Array& a, int64_t count) {
  // What is selected must still be sorted, so selecting most of a row saves nothing.
  if (is_complex(a.dtype()) || count > a.shape(-1) / 2) return false;
  return a.shape(-1) > (a.device() == Device::cpu() ? 64 : least_in_a_select_block / 4);
}

Array select_ranks(const Array& rows, const Array& ranks) {
  return record_selection(Selected::ranks, rows, ranks, ranks.shape(-1));
}

Array select_greatest(const Array& a, int64_t count) {
  return record_selection(Selected::greatest, a, listed_ranks(std::array{count - 1}, a.device()),
                          count);
}

Array partition_rows(const Array& a, std::span<const int64_t> ranks) {
  if (a.shape(-1) <= 1) return sort_rows(a);
  return record_selection(Selected::partition, a, listed_ranks(ranks, a.device()), a.shape(-1));
}

Array argpartition_rows(const Array& a, std::span<const int64_t> ranks) {
  if (a.shape(-1) <= 1) return argsort_rows(a);
  return record_selection(Selected::argpartition, a, listed_ranks(ranks, a.device()), a.shape(-1));
}

}  // namespace ingot::routines
