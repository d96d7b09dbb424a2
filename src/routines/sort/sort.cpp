#include "routines/sort/sort.hpp"

#include <fmt/format.h>

#include <array>

#include "record/primitives.hpp"
#include "routines/cub/cub.hpp"
#include "routines/fallback.hpp"

namespace ingot::routines {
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

/// The one parameter is a row's length.
template <bool gives_positions>
std::vector<Launchable> write_sort(const Call& call) {
  return {sort_launch(call, call.parameters()[0], gives_positions)};
}

void pull_back_sort(Backward& pass, graph::Words /*parameters*/) {
  pass.give(0, unsorted(pass.gradient(), pass.input(0)));
}

constexpr Routine sort_routine{"sort", write_sort<false>, {Keeps::inputs, pull_back_sort}};
constexpr Routine argsort_routine{"argsort", write_sort<true>, no_derivative};

/// The fallback for CUB.
void merge_sort(const SortArguments& arguments, Backend& gpu) {
  const Ranking& ranking = arguments.ranking;
  const int bits = 8 * ranking.bytes;
  const auto instance =
      load_instance(gpu, "merge_sort", "MergePass", fmt::format("merge_sort_pass<u{}>", bits),
                    fmt::format("merge_sort_u{}", bits));
  std::vector<int64_t> runs{0};
  for (int64_t run = kernel::MergePass::first_run; run < arguments.length; run *= 2) {
    runs.push_back(run);
  }

  // Passes go back and forth between two buffers, and the last one writes the first of the two.
  const int64_t size = arguments.rows * arguments.length;
  std::vector<std::unique_ptr<Allocation>> scratch;
  const auto take = [&](int64_t item_bytes) -> void* {
    return scratch.emplace_back(gpu.allocate(size * item_bytes))->address();
  };
  const std::array elements{arguments.gives_positions ? take(ranking.bytes) : arguments.out,
                            take(ranking.bytes)};
  std::array<void*, 2> positions{};
  if (arguments.gives_positions) positions = {arguments.out, take(sizeof(int64_t))};

  kernel::MergePass pass{.in = arguments.in,
                         .size = size,
                         .length = arguments.length,
                         .sign = ranking.sign,
                         .infinity = ranking.infinity};
  for (size_t index = 0; index < runs.size(); ++index) {
    const size_t side = (runs.size() - 1 - index) % 2;
    pass.run = runs[index];
    pass.out = elements[side];
    pass.out_positions = static_cast<kernel::i64*>(positions[side]);
    launch_instance(gpu, *instance, ceil_div(size, fallback_threads), pass);
    pass.in = pass.out;
    pass.in_positions = pass.out_positions;
  }
}

}  // namespace

Ranking ranking_of(Dtype dtype) {
  const int bytes = info(dtype).bytes;
  const bool has_sign = is_signed(dtype) || is_floating(dtype);
  return {bytes, has_sign ? uint64_t{1} << (8 * bytes - 1) : 0, bits_of_infinity(dtype)};
}

Launchable sort_launch(const Call& call, int64_t length, bool gives_positions) {
  const Dtype dtype = call.input(0).dtype;
  const int64_t rows = call.result().size / length;
  const SortArguments arguments{.rows = rows,
                                .length = length,
                                .ranking = ranking_of(dtype),
                                .gives_positions = gives_positions};
  return LibraryCall(arguments)
      .buffer(&SortArguments::in, call.in(0))
      .buffer(&SortArguments::out, call.out())
      .finish(fmt::format("{}_{}", call.routine().name, info(dtype).kernel_type),
              fmt::format("rows: {}, of length {}", rows, length));
}

Array sort_rows(const Array& a) {
  const int64_t length = a.shape(-1);
  if (length <= 1) return record::copy("sort", a, a.shape(), a.dtype(), a.device());
  return record::call(sort_routine, {a}, a.shape(), a.dtype(), std::span(&length, 1));
}

Array argsort_rows(const Array& a) {
  const int64_t length = a.shape(-1);
  if (length <= 1) return record::copy("argsort", Array(0), a.shape(), int64, a.device());
  return record::call(argsort_routine, {a}, a.shape(), int64, std::span(&length, 1));
}

Array unsorted(const Array& rows, const Array& a) {
  const Array order = argsort_rows(a).reshape({-1, a.shape(-1)});
  const Array starts = record::iota({order.shape(0), 1}, a.device()) * a.shape(-1);
  return record::scatter(record::uninitialized(a.shape(), rows.dtype(), a.device()),
                         rows.reshape(order.shape()), starts + order, graph::Combine::assign);
}

bool run(const SortArguments& arguments, Backend& device) {
  if (!device.target().is_gpu()) {
    sort_on_host(arguments, device);
    return true;
  }
  const std::string_view operation = arguments.gives_positions ? "argsort" : "sort";
  if (call_cub(operation, &CubPart::sort, arguments, device)) return true;
  merge_sort(arguments, device);
  return false;
}

}  // namespace ingot::routines
