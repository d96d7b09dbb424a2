// Lets a pass add instructions to a program, and redefine those that it has.
#pragma once

#include <optional>
#include <span>

#include "graph/program.hpp"

namespace ingot::schedule {

using graph::InstructionId;

/// New instructions go to the end, so the program is out of order until finish().
class Editor {
 public:
  explicit Editor(graph::Program& program) : program_(program), old_size_(program.size()) {}

  const graph::Program& program() const { return program_; }
  InstructionId old_size() const { return old_size_; }

  InstructionId empty_like(InstructionId model, std::optional<SymInt> size = {});
  /// It is `source` itself if the layout shows all of that in order.
  InstructionId view(InstructionId source, const graph::SymLayout& layout);
  /// The operation of `model`, giving `size` elements from other inputs. It copies no shape.
  InstructionId operation_like(InstructionId model, SymInt size,
                               std::span<const InstructionId> inputs);
  /// The reducer of `model`, over another input.
  InstructionId reduce_like(InstructionId model, InstructionId input,
                            const graph::IterationDomain& domain);
  InstructionId update(InstructionId old, InstructionId value, const graph::SymLayout& layout);
  InstructionId update_cell(InstructionId old, InstructionId value, const graph::SymLayout& layout);

  // Neither may change a value that the host can see.
  void set_input(InstructionId id, int index, InstructionId input);
  /// Makes `id` compute what `model` does.
  void redefine(InstructionId id, InstructionId model);

  /// Comes last. Puts each instruction after its inputs again, and drops those that no root needs.
  void finish();

 private:
  InstructionId add(graph::Kind kind, InstructionId model, SymInt size,
                    std::span<const InstructionId> inputs);
  void set_layout(InstructionId id, const graph::SymLayout& layout);
  std::vector<InstructionId> needed_in_order() const;
  void note_dropped_readers(std::span<const InstructionId> new_ids);

  graph::Program& program_;
  InstructionId old_size_;
  bool has_changed_ = false;
};

}  // namespace ingot::schedule
