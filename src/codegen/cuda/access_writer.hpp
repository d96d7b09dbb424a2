// Writes a thread's loads, stores and indices. It works out each lane's address on its own, so an
// element that several lanes need is loaded once, and aligned neighbours move as one vector,
// whichever axes or loads they come from.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "codegen/code.hpp"
#include "codegen/cuda/records.hpp"
#include "codegen/cuda/tile.hpp"

namespace ingot::codegen {

class AccessWriter {
 public:
  AccessWriter(const Kernel& kernel, const Tile& tile, bool is_specialized, Arguments& arguments,
               Code& code);

  /// Around each block of source that declares anything.
  void enter_scope() { outer_scopes_.push_back(scope_); }
  void leave_scope();

  /// Loads the values together; gives, for each, the expression of each lane.
  std::vector<std::vector<std::string>> load(std::span<const ValueId> loads);
  /// Prefetches a load whose index comes from the axes alone.
  void prefetch(ValueId load);
  /// The expression of each lane of a Kind::index value. Lanes that are known to lie in one aligned
  /// `group` of indices, a power of two, all get the expression of its first.
  std::vector<std::string> index(ValueId id, int group = 1);
  void store(const Store& store);
  /// Only where all the lanes of the warp are inside.
  void store_interleaved(const Record& record, int block_threads);

 private:
  /// A pointer, from which lanes lie at offsets that the source can state.
  struct Anchor {
    int operand;
    Affine index;
    std::string name;
  };

  struct Address {
    size_t anchor;
    int64_t offset;
    auto operator<=>(const Address&) const = default;
  };

  struct Element {
    Guard guard;
    /// What reads it, once it is loaded.
    std::string text;
    /// What is to be stored in it.
    std::string stored;
  };

  /// Neighbouring elements that move together: in one instruction if they are aligned, else as the
  /// words around them.
  struct Run {
    Address start;
    bool is_aligned;
    std::vector<Element*> elements;
  };

  struct Scope {
    std::map<schedule::VariableId, std::string> variables;
    std::vector<Anchor> anchors;
    std::multimap<Address, Element> loaded;
  };

  Affine expand(const Affine& index, const Lane& lane);
  Affine expand_leaf(const schedule::Variable& variable, const Lane& lane);
  std::string text(const Affine& expanded, int site, bool may_differ);
  std::string defined_text(const Affine& expanded, int site, bool may_differ);
  std::string lane_value(ValueId id, const Lane& lane);
  /// The part of a lane's index that is the same for every extent and stride.
  int64_t fixed_part(const Affine& index, const Lane& lane) const;
  Address locate(int operand, const Affine& index, const Lane& lane, int site);
  const Element* find_loaded(Address address, const Guard& guard) const;

  std::vector<Run> gather_runs(std::multimap<Address, Element>& elements,
                               bool allows_unaligned) const;
  bool has_loose_bytes(size_t anchor) const;
  bool is_aligned(Address address, int width) const;
  std::string pointer(Address address) const;
  static std::string guard_arguments(const Run& run);

  const Kernel& kernel_;
  const Tile& tile_;
  bool is_specialized_;
  Arguments& arguments_;
  Code& code_;
  /// Here an axis's variable counts the vectors before the thread's first.
  schedule::IndexAlgebra algebra_;
  std::vector<std::string> data_;
  Scope scope_;
  std::vector<Scope> outer_scopes_;
  int names_ = 0;
};

}  // namespace ingot::codegen
