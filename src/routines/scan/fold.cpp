#include "routines/scan/fold.hpp"

#include <algorithm>
#include <tuple>

namespace ingot::routines {
namespace {

using graph::InstructionId;

class ScanFolder {
 public:
  ScanFolder(const Routine& routine, graph::Program& program, const Target& target)
      : routine_(routine), program_(program), around_(program, target) {}

  /// In falling order, since a scan moves to where its epilogue ends.
  void run() {
    for (InstructionId id = program_.size() - 1; id >= 0; --id) {
      const graph::Instruction& call = program_[id];
      if (call.kind != graph::Kind::call || program_.invocation(id).routine != &routine_) continue;
      // Each expression is another long compile. A thread takes several elements in a vector.
      if (call.size >= around_.target.large_points && info(call.dtype).bytes <= 8) fold(id);
    }
  }

 private:
  bool is_map(InstructionId id) const { return program_[id].kind == graph::Kind::map; }

  void fold(InstructionId id) {
    Scan scan = Scan::unpack(program_.invocation(id).parameters);
    // Wider elements than the sums would not fit in the registers.
    const int widest = std::max(info(program_[id].dtype).bytes, 4);
    std::vector<InstructionId> inputs{program_[id].input_ids[0]};
    scan.prologue = ElementFunction::take_prologue(around_, 0, widest, inputs);

    InstructionId result = id;
    const std::vector<InstructionId> before = inputs;
    for (InstructionId last = id; around_.readers[last] >= 0 && is_map(around_.readers[last]) &&
                                  program_[last].may_be_passed_over();) {
      last = around_.readers[last];
      Neighbours with_last = around_;
      with_last.is_inlined[last] = true;
      std::vector<InstructionId> more = before;
      const auto found = ElementFunction::find(with_last, last, id, more);
      if (!found || program_[last].size != program_[id].size) break;
      if (info(program_[last].dtype).bytes > widest) continue;
      std::tie(result, inputs, scan.epilogue) = std::tie(last, more, *found);
    }

    graph::Parameters parameters;
    for (const int64_t extent : {scan.shape.outer, scan.shape.length, scan.shape.inner}) {
      parameters.push_back(extent);
    }
    scan.prologue.pack(parameters);
    scan.epilogue.pack(parameters);
    program_.redefine_as_call(result, {&routine_, parameters.words()}, inputs);
    around_.is_inlined[result] = false;
    for (const InstructionId input : inputs) {
      around_.readers[input] = Neighbours::several;
      around_.is_inlined[input] = false;
    }
  }

  const Routine& routine_;
  graph::Program& program_;
  Neighbours around_;
};

}  // namespace

Scan Scan::unpack(graph::Words words) {
  const ScanShape shape{words[0], words[1], words[2]};
  words = words.subspan(3);
  return {shape, ElementFunction::unpack(words), ElementFunction::unpack(words)};
}

void fold_into_scans(const Routine& routine, graph::Program& program, const Target& target) {
  if (target.is_gpu()) ScanFolder(routine, program, target).run();
}

}  // namespace ingot::routines
