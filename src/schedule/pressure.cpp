#include "schedule/pressure.hpp"

#include <algorithm>
#include <iterator>

namespace ingot::schedule {
namespace {

using Temporaries = std::vector<InstructionId>;

class PartialResults {
 public:
  PartialResults(const graph::Program& program, const Staging& staging, std::vector<Reason>& forced)
      : program_(program), staging_(staging), forced_(forced), beneath_(program.size()) {}

  bool mark() && {
    for (InstructionId id = 0; id < program_.size(); ++id) {
      Temporaries read = read_by(id);
      while (pressure_of(read) > most_bulky_temporaries) {
        // Where nothing can be cut, as at a join of stored parts, the count starts again.
        read = cut_beneath(id) ? read_by(id) : Temporaries();
      }
      if (!staging_.is_stored[id]) {
        beneath_[id] = std::move(read);
      } else if (is_bulky_temporary(program_, staging_, id)) {
        beneath_[id] = {id};
      }
    }
    return has_marked_;
  }

 private:
  Temporaries read_by(InstructionId id) const {
    Temporaries all;
    for (const InstructionId input : program_[id].inputs()) {
      Temporaries more;
      std::ranges::set_union(all, beneath_[input], std::back_inserter(more));
      all = std::move(more);
    }
    return all;
  }

  /// A term that a full kernel left out counts twice, since beneath a cut it needs no storing.
  int pressure_of(const Temporaries& temporaries) const {
    const auto left_out = std::ranges::count_if(temporaries, [&](InstructionId id) {
      return staging_.reasons[id] == Reason::kernel_too_large;
    });
    return static_cast<int>(std::ssize(temporaries) + left_out);
  }

  /// What storing an inlined instruction would free, beside the largest temporary. That one is
  /// alive while it is computed.
  SymInt bytes_freed_by(InstructionId id) const {
    SymInt total = 0;
    SymInt largest = 0;
    for (const InstructionId temporary : beneath_[id]) {
      total += program_[temporary].bytes();
      largest = std::max(largest, program_[temporary].bytes());
    }
    // A reduction's own kernel might sum in another order.
    const bool may_store = program_[id].kind == graph::Kind::map || is_index_map(program_[id]);
    return may_store && total - largest >= program_[id].bytes() ? total - largest : 0;
  }

  bool cut_beneath(InstructionId id) {
    const InstructionId best = std::ranges::max(
        program_[id].inputs(), {}, [&](InstructionId input) { return bytes_freed_by(input); });
    if (bytes_freed_by(best) == 0) return false;
    forced_[best] = Reason::frees_temporaries;
    beneath_[best] = {best};
    has_marked_ = true;
    return true;
  }

  const graph::Program& program_;
  const Staging& staging_;
  std::vector<Reason>& forced_;
  /// The bulky temporaries that a reader of each instruction loads, in rising order.
  std::vector<Temporaries> beneath_;
  bool has_marked_ = false;
};

}  // namespace

bool is_bulky_temporary(const graph::Program& program, const Staging& staging, InstructionId id) {
  const graph::Instruction& value = program[id];
  return staging.is_stored[id] && staging.reasons[id] != Reason::buffer &&
         !staging.is_overwritten[id] && !value.is_root && !value.escapes &&
         value.bytes() >= least_bulky_bytes;
}

bool mark_partial_results(const graph::Program& program, const Staging& staging,
                          std::vector<Reason>& forced) {
  const auto reads_several = [](const Stage& stage) {
    return stage.sources.size() > most_bulky_temporaries / 2;
  };
  return std::ranges::any_of(staging.stages, reads_several) &&
         PartialResults(program, staging, forced).mark();
}

}  // namespace ingot::schedule
