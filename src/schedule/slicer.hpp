// Pushes a slice down an expression, to where it can pick one part of a join or of a written array.
//
//   %3 = add %1 %2               %5 = view %1, row 0
//   %4 = view %3, row 0    =>    %6 = view %2, row 0
//                                %7 = add %5 %6
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "schedule/editor.hpp"

namespace ingot::schedule {

/// The elements that `layout` shows of an instruction.
struct Slice {
  InstructionId source;
  graph::SymLayout layout;
};

class Slicer {
 public:
  /// Gives the same elements as a slice of an instruction further down, if it knows one.
  using Forward = std::function<std::optional<Slice>(const Slice&)>;

  /// It goes through the maps that `enters`.
  Slicer(Editor& editor, std::function<bool(InstructionId)> enters, Forward forward)
      : editor_(editor), enters_(std::move(enters)), forward_(std::move(forward)) {}

  /// An instruction with those elements. Equal slices get the same one.
  InstructionId operator()(const Slice& slice);

 private:
  InstructionId make(const Slice& slice);

  Editor& editor_;
  std::function<bool(InstructionId)> enters_;
  Forward forward_;
  std::map<std::pair<InstructionId, std::vector<SymInt>>, InstructionId> known_;
  int depth_ = 0;
};

}  // namespace ingot::schedule
