// The engines that cuDNN offers for a graph of operations.
#pragma once

#include <optional>

#include "routines/cudnn/descriptor.hpp"

namespace ingot::routines {

struct Engine {
  Descriptor configuration;
  Descriptor plan;
  int64_t workspace_bytes;
  /// Of the tensors whose addresses it needs.
  std::vector<int64_t> tensor_ids;
  /// Winograd's or Fourier's, which spread a NaN or an infinity beyond its windows.
  bool uses_transform = false;
  bool needs_clear_workspace = false;
};

/// Goes through them in the order of cuDNN's heuristic. Nothing is timed, so a choice repeats.
/// cuDNN's list of fallbacks is not asked: those engines are far slower than matrix products.
class EngineRanking {
 public:
  EngineRanking(const Cudnn& cudnn, Cudnn::Handle handle, std::span<const Descriptor> operations);

  /// Moves on to an engine, if there is another.
  bool next();
  bool has(Cudnn::Note note) const;
  /// None if its plan cannot be made.
  std::optional<Engine> build(std::vector<int64_t> tensor_ids);

 private:
  const Cudnn& cudnn_;
  Cudnn::Handle handle_;
  Descriptor graph_;
  Descriptor heuristic_;
  std::vector<Descriptor> configurations_;
  int current_ = -1;
  std::vector<Cudnn::Note> notes_;
};

}  // namespace ingot::routines
