// The launches of attention by cuDNN.
#include <fmt/format.h>

#include <limits>

#include "core/fail.hpp"
#include "routines/attention/cudnn_graph.hpp"
#include "routines/instance.hpp"
#include "routines/library_call.hpp"

namespace ingot::routines {
namespace {

/// Scratch memory holds the tables, in the order of their ids, and then the sums of rows.
class AttentionScratch {
 public:
  explicit AttentionScratch(const AttentionGraph& graph) : piece_(graph.piece) {}

  int64_t table_bytes() const { return (piece_.batch / 2 + 1) * 2 * info(int64).bytes; }
  int64_t start_of(int64_t id) const { return (id - query_lengths) * table_bytes(); }
  int64_t bytes() const {
    const int64_t rows = piece_.batch * piece_.key_heads * piece_.group * piece_.queries;
    return start_of(row_sums) +
           (piece_.pass == Attention::Pass::backward ? rows * info(float32).bytes : 0);
  }

 private:
  const Attention& piece_;
};

/// From one head of keys to the next.
int64_t group_stride(const Attention& attention, Attention::Role role) {
  return attention.places[role].head * (Attention::is_of_keys(role) ? 1 : attention.group);
}

}  // namespace

struct FusedAttentionArguments {
  Attention attention;
  /// Where the sequence of each role starts.
  std::array<const std::byte*, Attention::role_count> sequences = {};
  std::byte* scratch = nullptr;
};

bool run(const FusedAttentionArguments& arguments, Backend& gpu) {
  const Attention& whole = arguments.attention;
  const AttentionGraph graph(whole);
  const auto scale = static_cast<float>(whole.scale());
  const auto queries = static_cast<int32_t>(whole.queries);
  const auto keys = static_cast<int32_t>(whole.keys);
  static constexpr float one = 1;
  static constexpr float hidden = -std::numeric_limits<float>::infinity();
  // Counts the heads of keys, through the batch, that come before the piece.
  int64_t first = 0;
  const CudnnWork work = graph.work([&](int64_t id) -> const void* {
    switch (id) {
      case scale_factor: return &scale;
      case unit_factor: return &one;
      case causal_fill:
      case padding_fill: return &hidden;
      case query_count: return &queries;
      case key_count: return &keys;
      default: break;
    }
    if (id >= query_lengths) return arguments.scratch + AttentionScratch(graph).start_of(id);
    const auto role = static_cast<Attention::Role>(id - 1);
    const int64_t start = whole.places[role].offset +
                          first / whole.key_heads * whole.places[role].batch +
                          first % whole.key_heads * group_stride(whole, role);
    return arguments.sequences[role] + start * info(whole.dtype_of(role)).bytes;
  });
  for (; first < whole.batch * whole.key_heads;
       first += graph.piece.batch * graph.piece.key_heads) {
    if (EngineCache::of(gpu)->run(work) == EngineCache::Outcome::refused) {
      fail<DeviceError>("attention: cuDNN cannot run the plan that it made; set INGOT_CUDNN=none");
    }
  }
  return true;
}

namespace {

Launchable write_attention_tables(const Call& call, const Attention& whole,
                                  const AttentionGraph& graph) {
  const AttentionScratch scratch(graph);
  Instance launch(call.target, "attention_lengths", "write_lengths");
  launch.scratch("char", "tables", scratch.bytes())
      .number("table_bytes", scratch.table_bytes())
      .number("sequences", graph.piece.batch)
      .number("heads", whole.key_heads)
      .number("queries", whole.queries)
      .number("keys", whole.keys);
  for (const Attention::Role role : {Attention::q, Attention::k, Attention::v, Attention::result}) {
    launch.number(fmt::format("batch_stride{}", int{role}), whole.places[role].batch)
        .number(fmt::format("head_stride{}", int{role}), group_stride(whole, role));
  }
  return launch.finish("attention_lengths", graph.piece.batch / template_threads + 1);
}

std::vector<Launchable> write_fused_attention(const Call& call) {
  using enum Attention::Role;
  const Attention attention = Attention::of(call);
  const AttentionGraph graph(attention);
  const bool is_backward = attention.pass == Attention::Pass::backward;
  std::vector inputs{q, k, v};
  if (is_backward) inputs.insert(inputs.end(), {result, statistics, gradient});
  if (attention.has_mask) inputs.push_back(mask);

  LibraryCall launch(FusedAttentionArguments{attention});
  for (int index = 0; const Attention::Role role : inputs) {
    launch.buffer(&FusedAttentionArguments::sequences, role, call.in(index++));
  }
  for (const auto role : is_backward ? std::vector{dq, dk, dv} : std::vector{result, statistics}) {
    launch.buffer(&FusedAttentionArguments::sequences, role, call.out());
  }
  std::vector<Launchable> launches;
  if (graph.has_lengths) launches.push_back(write_attention_tables(call, attention, graph));
  if (graph.has_lengths || is_backward) {
    launch.scratch(&FusedAttentionArguments::scratch, AttentionScratch(graph).bytes());
  }
  launches.push_back(launch.finish(
      fmt::format("attention{}_{}", is_backward ? "_backward" : "",
                  info(attention.dtype).kernel_type),
      fmt::format("{} by {} heads, {} queries, {} keys{}{}", attention.batch,
                  attention.key_heads * attention.group, attention.queries, attention.keys,
                  attention.is_causal ? ", causal" : "", attention.has_mask ? ", masked" : "")));
  return launches;
}

/// A plan takes tens of milliseconds to build, and a ragged one runs a little slower. So it is for
/// lengths that are likely to change: those of a cache, or of a prompt. Only Hopper's kernels are
/// known to stay within each sequence.
bool is_better_ragged(const Attention& attention, const Target& target) {
  constexpr int64_t round_length = 64;
  const bool is_prompt = attention.is_causal && attention.queries % round_length != 0;
  return target.compute_capability / 10 == 9 && attention.pass == Attention::Pass::forward &&
         !attention.has_mask && (attention.queries < attention.keys || is_prompt);
}

}  // namespace

constexpr Routine fused_attention_routine{"attention", write_fused_attention, no_derivative};

bool may_suit_cudnn(const Attention& attention, Device device) {
  // Earlier releases mishandle scores of minus infinity.
  constexpr size_t oldest_version = 91002;
  constexpr int64_t widest = 256;
  // It scales its scores after hiding some, and counts heads and the batch in a grid's short axes.
  constexpr int64_t most_blocks = 65535;
  const bool is_in_range = attention.scale() >= std::numeric_limits<float>::min() &&
                           attention.batch * attention.key_heads <= most_blocks &&
                           attention.key_heads * attention.group <= most_blocks &&
                           std::max(attention.width, attention.value_width) <= widest &&
                           attention.width > 0 &&
                           (attention.width | attention.value_width) % 8 == 0;
  if (device.is_cpu() || !is_half(attention.dtype) || !is_in_range ||
      (attention.is_causal && attention.queries > attention.keys)) {
    return false;
  }
  Backend& gpu = runtime::backend(device);
  // No note marks the engines that use atomics, and the graph rules them out only up to Hopper.
  const int generation = gpu.target().compute_capability / 10;
  if (generation < 8 || (attention.pass == Attention::Pass::backward && generation > 9)) {
    return false;
  }
  const Cudnn* cudnn = library_of(gpu, system_cudnn);
  return cudnn != nullptr && cudnn->get_version() >= oldest_version;
}

std::optional<Attention> fitted_to_cudnn(Attention attention, Device device) {
  Backend& gpu = runtime::backend(device);
  const cuda::Context::Current current(*gpu.context());
  const auto is_accepted = [&](bool is_ragged) {
    attention.is_ragged = is_ragged;
    return EngineCache::of(gpu)->accepts(AttentionGraph(attention).work());
  };
  const bool fits =
      (is_better_ragged(attention, gpu.target()) && is_accepted(true)) || is_accepted(false);
  return fits ? std::optional(attention) : std::nullopt;
}

}  // namespace ingot::routines
