// Makes the registers of some Bytecode, and gives each a home.
#pragma once

#include <map>
#include <vector>

#include "codegen/generate.hpp"
#include "interpreter/bytecode.hpp"

namespace ingot::interpreter {

class Registers {
 public:
  /// `launch` is that of the kernel's source. Both tiers take its arguments.
  Registers(Bytecode& code, codegen::Launchable& launch);

  Register uniform() { return add({}); }
  /// A block of elements of that size, after a header.
  Register block(int lane_bytes, int header_bytes = 0) { return add({lane_bytes, header_bytes}); }
  bool is_block(Register id) const { return sizes_[id].lane_bytes > 0; }

  /// It adds the number to the arguments, if that may change and the source has no need of it.
  Register number(SymInt value);
  /// The field of the arguments with that binding.
  Register argument(codegen::Binding::Kind kind, graph::InstructionId instruction = -1,
                    size_t bytes = sizeof(void*));

  /// Comes last. It chooses the size of a block: a power of two in that range, and small enough for
  /// all of them to fit in `cache_bytes` if any is.
  void allocate(int64_t fewest_lanes, int64_t most_lanes, int64_t cache_bytes);

 private:
  struct Size {
    int lane_bytes = 0;
    int header_bytes = 0;
    auto operator<=>(const Size&) const = default;
  };

  Register add(Size size);
  Register parameter(size_t offset, size_t bytes);
  /// For each register, the position of the instruction after which its home is free.
  std::vector<int> last_uses() const;

  Bytecode& code_;
  codegen::Launchable& launch_;
  std::vector<Size> sizes_;
  std::map<int64_t, Register> constants_;
  /// By their offsets.
  std::map<size_t, Register> parameters_;
};

}  // namespace ingot::interpreter
