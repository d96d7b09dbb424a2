// Elementwise work that a routine's GPU kernel applies to each element as it loads or stores it.
#pragma once

#include <optional>
#include <vector>

#include "routines/instance.hpp"

namespace ingot::routines {

/// The program around a call.
struct Neighbours {
  static constexpr graph::InstructionId no_reader = -1;
  static constexpr graph::InstructionId several = -2;

  Neighbours(const graph::Program& whole, const Target& device);

  const graph::Program& program;
  const Target& target;
  /// For each instruction, the only one that reads it.
  std::vector<graph::InstructionId> readers;
  /// The maps that need not be stored, if their reader computes them.
  std::vector<bool> is_inlined;
};

/// Operations on one element of a call's input or of its result. They may also take scalars,
/// its position, and what other inputs have there.
class ElementFunction {
 public:
  /// In bytes. A scalar must fit in an argument of an Instance.
  static constexpr int widest_element = 8;

  /// The one that gives `result` from `element`, if only elementwise work lies between, and little.
  /// It adds what else it reads to `inputs`.
  static std::optional<ElementFunction> find(const Neighbours& around, graph::InstructionId result,
                                             graph::InstructionId element,
                                             std::vector<graph::InstructionId>& inputs);

  /// The one that gives `inputs[index]` from a stored array, whose elements have at most `widest`
  /// bytes. That array takes its place. If there is none, this is the identity.
  static ElementFunction take_prologue(const Neighbours& around, int index, int widest,
                                       std::vector<graph::InstructionId>& inputs);

  bool is_identity() const { return terms_.size() <= 1; }
  /// Unless it is the identity.
  Dtype element_dtype() const { return terms_.front().dtype; }

  void pack(graph::Parameters& parameters) const;
  /// Takes its words from the front. With none, it is the identity.
  static ElementFunction unpack(graph::Words& words);

  /// Makes the latest argument of `instance`, a pointer, a Mapped of
  /// runtime_kernels/cuda_mapped.hpp.
  void apply(const Call& call, Instance& instance) const;

 private:
  struct Term {
    enum class Kind : uint8_t { element, position, scalar, input, operation };

    Kind kind;
    Dtype dtype;
    /// The instruction of a scalar, the number of an input, or the Op.
    int64_t code = 0;
    std::vector<int64_t> operands = {};
  };
  class Finder;

  /// The element comes first, and each term after its operands.
  std::vector<Term> terms_;
};

}  // namespace ingot::routines
