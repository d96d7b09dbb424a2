#include "interpreter/registers.hpp"

#include <algorithm>
#include <bit>

#include "codegen/arguments.hpp"
#include "core/fail.hpp"

namespace ingot::interpreter {
namespace {

using codegen::Binding;
using codegen::round_up;

constexpr size_t line_bytes = 64;

std::array<Register, 4> registers_of(const Instruction& it) { return {it.out, it.a, it.b, it.c}; }

}  // namespace

// An instruction's unused operands are register 0, so that must be one that a loop may read.
Registers::Registers(Bytecode& code, codegen::Launchable& launch) : code_(code), launch_(launch) {
  number(0);
}

Register Registers::add(Size size) {
  sizes_.push_back(size);
  return static_cast<Register>(sizes_.size() - 1);
}

Register Registers::parameter(size_t offset, size_t bytes) {
  const auto [entry, is_new] = parameters_.try_emplace(offset);
  if (is_new) code_.parameters.push_back({entry->second = uniform(), offset, bytes});
  return entry->second;
}

Register Registers::number(SymInt value) {
  if (!value.is_constant()) {
    const auto known = std::ranges::find_if(launch_.bindings, [&](const Binding& binding) {
      return binding.kind == Binding::Kind::index64 && binding.number.is_same_as(value);
    });
    if (known != launch_.bindings.end()) return parameter(known->offset, sizeof(int64_t));
    const size_t offset = round_up(launch_.arguments.size(), sizeof(int64_t));
    if (offset + sizeof(int64_t) <= codegen::most_argument_bytes) {
      launch_.arguments.resize(offset + sizeof(int64_t));
      launch_.bindings.push_back({Binding::Kind::index64, -1, offset, value});
      return parameter(offset, sizeof(int64_t));
    }
  }
  const auto [entry, is_new] = constants_.try_emplace(value.specialized());
  if (is_new) code_.constants.emplace_back(entry->second = uniform(), entry->first);
  return entry->second;
}

Register Registers::argument(Binding::Kind kind, graph::InstructionId instruction, size_t bytes) {
  const auto found = std::ranges::find_if(launch_.bindings, [&](const Binding& binding) {
    return binding.kind == kind && binding.instruction == instruction;
  });
  ensure(found != launch_.bindings.end(), "a kernel's source takes all that its bytecode does");
  return parameter(found->offset, bytes);
}

/// A register that was set before a loop lives through the whole of it.
std::vector<int> Registers::last_uses() const {
  std::vector<int> firsts(sizes_.size(), -1);
  std::vector<int> lasts(sizes_.size(), -1);
  for (int position = 0; position < std::ssize(code_.instructions); ++position) {
    const Instruction& it = code_.instructions[position];
    for (const Register id : registers_of(it)) {
      if (firsts[id] < 0) firsts[id] = position;
      lasts[id] = position;
    }
    if (it.kind != Instruction::Kind::repeat) continue;
    for (size_t id = 0; id < sizes_.size(); ++id) {
      if (firsts[id] < it.detail && lasts[id] > it.detail) lasts[id] = position;
    }
  }
  return lasts;
}

/// Linear scan, with a free list for each size.
void Registers::allocate(int64_t fewest_lanes, int64_t most_lanes, int64_t cache_bytes) {
  const std::vector<int> lasts = last_uses();
  std::vector<Size> slots;
  std::vector<int> slot_of(sizes_.size(), -1);
  std::map<Size, std::vector<int>> free_slots;
  std::vector<std::vector<Register>> dying(code_.instructions.size());
  int64_t lane_bytes = 1;
  for (size_t position = 0; position < dying.size(); ++position) {
    const Instruction& it = code_.instructions[position];
    for (const Register id : registers_of(it)) {
      if (!is_block(id) || slot_of[id] != -1) continue;
      constexpr int homeless = -2;
      slot_of[id] = homeless;
      if (it.kind == Instruction::Kind::point) continue;
      std::vector<int>& free = free_slots[sizes_[id]];
      if (free.empty()) {
        free.push_back(static_cast<int>(slots.size()));
        lane_bytes += slots.emplace_back(sizes_[id]).lane_bytes;
      }
      slot_of[id] = free.back();
      free.pop_back();
      dying[lasts[id]].push_back(id);
    }
    for (const Register id : dying[position]) free_slots[sizes_[id]].push_back(slot_of[id]);
  }

  const auto fitting = std::bit_floor(static_cast<uint64_t>(cache_bytes / lane_bytes));
  code_.block = std::clamp(static_cast<int64_t>(fitting), fewest_lanes, most_lanes);
  std::vector<size_t> starts;
  code_.home_bytes = round_up(sizes_.size() * cell_bytes, line_bytes);
  for (const Size size : slots) {
    starts.push_back(code_.home_bytes);
    code_.home_bytes += round_up(size.header_bytes + size.lane_bytes * code_.block, line_bytes);
  }
  for (size_t id = 0; id < sizes_.size(); ++id) {
    code_.homes.push_back(slot_of[id] >= 0 ? starts[slot_of[id]] : id * cell_bytes);
  }
}

}  // namespace ingot::interpreter
