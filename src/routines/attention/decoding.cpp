// The launch that attends with a few queries. Its source depends on no length, offset or stride.
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "routines/attention/attention.hpp"
#include "routines/attention/baseline.hpp"
#include "routines/instance.hpp"

namespace ingot::routines {
namespace {

/// How tasks share the work.
struct DecodingForm {
  /// The template's arguments, after the type.
  std::string sizes;
  int64_t rows;
  /// Merging parts takes about as long as this many keys do.
  int64_t fewest_keys;
  /// The tasks that run at once.
  int64_t wave;
};

int64_t power_of_two_from(int64_t least) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least)));
}

DecodingForm gpu_decoding_form(const Attention& attention, const Target& target) {
  // A thread holds this much of its queries, and as much of their sums, keys and values.
  constexpr int64_t held_bytes = 128;
  constexpr int64_t most_steps = 4;
  const int64_t bytes = info(attention.dtype).bytes;
  const int64_t pack = attention.has_vectors ? GpuFacts::vector_bytes / bytes : 1;
  const int64_t in_a_row = ceil_div(std::max(attention.width, attention.value_width), pack);
  const int64_t team = std::min<int64_t>(power_of_two_from(in_a_row), warp_size);
  const int64_t packs = ceil_div(in_a_row, team);
  const int64_t columns = packs * pack;
  const int64_t rows = std::min({attention.group * attention.queries,
                                 held_bytes / (columns * std::max<int64_t>(bytes, 4)),
                                 int64_t{kernel::most_decoded_rows}});
  const int64_t steps = std::min(held_bytes / (2 * columns * bytes), most_steps);
  return {fmt::format(", {}, {}, {}, {}, {}, {}", template_threads, rows, team, packs, pack, steps),
          rows, 2 * steps * template_threads / team, int64_t{2} * target.multiprocessors};
}

DecodingForm cpu_decoding_form() {
  return {"", kernel::most_decoded_rows, /*fewest_keys=*/256, /*wave=*/64};
}

/// The fewest parts of the keys that leave little of the last wave idle.
int64_t parts_to_fill(int64_t wave, int64_t units) {
  // One task merges them all.
  constexpr int64_t most_parts = 32;
  const auto fills = [&](int64_t tasks) { return 10 * tasks >= 9 * ceil_div(tasks, wave) * wave; };
  int64_t parts = 1;
  while (units <= codegen::counter_count && parts < most_parts && !fills(units * parts)) ++parts;
  return parts;
}

kernel::MaskKind mask_kind_of(const Attention& attention) {
  using enum kernel::MaskKind;
  if (!attention.has_mask) return none;
  if (attention.mask_dtype == bool_) return bools;
  return attention.mask_dtype == attention.dtype ? like_queries : widened;
}

std::vector<Launchable> write_decoding(const Call& call) {
  const auto attention = unpacked<Attention>(call.parameters());
  const DecodingForm form =
      call.target.is_gpu() ? gpu_decoding_form(attention, call.target) : cpu_decoding_form();
  const int64_t units = attention.batch * attention.key_heads *
                        ceil_div(attention.group * attention.queries, form.rows);
  const int64_t useful_parts = parts_to_fill(form.wave, units);
  const SymInt keys = call.numbers().front();
  const SymInt parts =
      useful_parts > 1 ? std::min<SymInt>(ceil_div(keys, SymInt(form.fewest_keys)), useful_parts)
                       : 1;
  const int64_t state_bytes =
      (2 + attention.value_width) * info(result_type(attention.dtype, float32)).bytes;

  const std::string_view type = info(attention.dtype).kernel_type;
  Instance launch(call.target, "decoding", fmt::format("decode<{}{}>", type, form.sizes));
  // These are the fields of a kernel::Decoding.
  launch.input("void", "q", call.in(0))
      .input("void", "k", call.in(1))
      .input("void", "v", call.in(2))
      .input("void", "mask", call.in(call.input_count() - 1))
      .output("void", "result", call.out())
      .scratch("void", "partials", useful_parts > 1 ? parts * units * form.rows * state_bytes : 0)
      .counters();
  for (int index = 0; const SymInt number : call.numbers()) {
    launch.number(fmt::format("number{}", index++), number);
  }
  launch.number("key_heads", attention.key_heads)
      .number("group", attention.group)
      .number("queries", attention.queries)
      .number("width", attention.width)
      .number("value_width", attention.value_width)
      .number("is_causal", attention.is_causal ? 1 : 0)
      .number("mask_kind", static_cast<int64_t>(mask_kind_of(attention)))
      .number("parts", parts)
      .real("scale", attention.scale());
  return {launch.pass_as_struct()
              .launch_bounds(template_threads, 2)
              .baseline(decoding_baseline(attention.dtype))
              .finish(fmt::format("decode_attention_{}", type), parts * units)};
}

}  // namespace

constexpr Routine decoding_routine{"decoding", write_decoding, no_derivative};

bool suits_decoding(const Attention& attention, Device device) {
  constexpr int64_t most_queries = 8;
  // The kernels count keys and tasks in 32 bits.
  constexpr int64_t most = int64_t{1} << 30;
  const int64_t rows = attention.group * attention.queries;
  // A CPU's BLAS is the faster with many rows, and has no plan to build for each length.
  const bool has_few_rows = attention.queries <= most_queries && (!device.is_cpu() || rows <= 32);
  return has_few_rows && (attention.queries == 1 || attention.queries < attention.keys) &&
         attention.width > 0 &&
         std::max(attention.width, attention.value_width) <= kernel::widest_decoded_head &&
         attention.keys <= most && attention.batch * attention.key_heads * rows <= most;
}

}  // namespace ingot::routines
