// The values of a tape during one backward pass. Those of a checkpoint are made again when the
// pass first needs one, and each is let go once the pass is behind it.
#pragma once

#include <deque>
#include <vector>

#include "ingot/array.hpp"
#include "record/gradient_tape.hpp"

namespace ingot::autodiff {

enum class TapeUse : uint8_t { last, repeated };

class Playback {
 public:
  /// A last use takes the tape's values, so that their memory goes as early as it can.
  Playback(record::GradientTape& tape, TapeUse use);
  Playback(Playback&&) = delete;
  ~Playback();

  /// Says that no slot from `end` on is needed any more.
  void rewind_to(record::Slot end);

  /// Of a slot that was kept.
  Array array(record::Slot slot, const graph::Layout& layout, Device device);

 private:
  // These need the graph's Lock.
  graph::NodeRef node(record::Slot slot);
  void replay(record::CheckpointId checkpoint);

  const record::GradientTape& tape_;
  std::vector<record::KeptValue> values_;
  /// Buffers that only pending derivatives read. As orphans they would force an evaluation in the
  /// middle of a turn, to free memory that the tape held anyway.
  std::deque<graph::NodeRef> spent_;
};

}  // namespace ingot::autodiff
