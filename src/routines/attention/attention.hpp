// Attention that never stores its scores: a kernel for decoding, and cuDNN's fused engines.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>

#include "routines/routine.hpp"
#include "runtime_kernels/decoding_arguments.hpp"

namespace ingot::routines {

using kernel::Placement;

/// An axis of extent 1 gets a stride of 0.
Placement placement_of(const graph::Layout& layout);

struct Attention {
  enum class Pass : uint8_t {
    forward,               ///< From q, k, v and any mask, the result.
    forward_for_backward,  ///< The same, and the statistics.
    backward,  ///< From q, k, v, the result, the statistics, the gradient and any mask: dq, dk, dv.
  };

  /// The statistics are dense float32: for each query, the logarithm of its softmax's divisor.
  enum Role : uint8_t { q, k, v, result, mask, statistics, gradient, dq, dk, dv, role_count };

  Pass pass = Pass::forward;
  Dtype dtype = float32;
  bool has_mask = false;
  Dtype mask_dtype = bool_;
  bool is_causal = false;
  int64_t scale_bits = 0;
  int64_t batch = 1;
  int64_t key_heads = 1;
  /// The heads of queries that share a head of keys.
  int64_t group = 1;
  int64_t queries = 1;
  int64_t width = 1;
  int64_t value_width = 1;
  /// For decoding: whether the rows of q, k and v are made of aligned vectors of 16 bytes.
  bool has_vectors = false;
  /// For cuDNN: whether its plan learns the lengths at the launch, and so serves many.
  bool is_ragged = false;
  /// For cuDNN, whose deterministic backward pass stores the gradient of the scores: how many it
  /// may. It takes at least a group of heads at a time.
  int64_t most_scores = 0;

  // These are the call's numbers, which a plan may leave open.
  int64_t keys = 1;
  std::array<Placement, role_count> places = {};

  double scale() const { return std::bit_cast<double>(scale_bits); }
  Dtype dtype_of(Role role) const {
    return role == mask ? mask_dtype : role == statistics ? float32 : dtype;
  }
  static bool is_of_keys(Role role) { return role == k || role == v || role == dk || role == dv; }

  graph::Parameters numbers() const;
  /// Its plan serves those numbers alone.
  static Attention of(const Call& call);

  static void for_each_field(auto& self, auto visit) {
    const auto each = [&](auto&... fields) { (visit(fields), ...); };
    each(self.pass, self.dtype, self.has_mask, self.mask_dtype, self.is_causal, self.scale_bits,
         self.batch, self.key_heads, self.group, self.queries, self.width, self.value_width,
         self.has_vectors, self.is_ragged, self.most_scores);
  }

 private:
  static void for_each_number(auto& self, auto visit) {
    const auto each = [&](auto&... numbers) { (visit(numbers), ...); };
    each(self.keys);
    for (int role = 0; role < (self.pass == Pass::forward ? statistics : role_count); ++role) {
      auto& place = self.places[role];
      each(place.offset, place.batch, place.head, place.token, place.column);
    }
  }
};

/// The forward pass in one launch, whose plan serves any number of keys. A mask has bools, or the
/// dtype of the queries, or that widened. Only where suits_decoding().
extern const Routine decoding_routine;

/// Whether that takes these extents, and beats matrix products.
bool suits_decoding(const Attention& attention, Device device);

/// Any pass. The rows are made of aligned vectors, and a mask has the dtype of the queries or
/// float32. Only for what fitted_to_cudnn() gives.
extern const Routine fused_attention_routine;

/// Whether the device's cuDNN may have engines for these dtypes and extents. It may load it.
bool may_suit_cudnn(const Attention& attention, Device device);

/// Of an `attention` that may suit it: the form of that for which cuDNN has an engine, if any.
std::optional<Attention> fitted_to_cudnn(Attention attention, Device device);

}  // namespace ingot::routines
