// Builds a kernel's Arguments struct, which the source declares and the launcher fills in.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "codegen/generate.hpp"

namespace ingot::codegen {

constexpr size_t round_up(size_t bytes, size_t alignment) {
  return (bytes + alignment - 1) / alignment * alignment;
}

/// Each method gives the expression that reads a field, and adds the field on first use.
class Arguments {
 public:
  /// `divides_narrow` if every dividend is below 2^31. With `parts`, a field in which they differ
  /// is an array, which the source's variable `part` indexes. Their one number is their points.
  Arguments(const schedule::Kernel& kernel, int index_bytes, bool divides_narrow,
            bool is_specialized, std::span<const schedule::Part> parts = {});

  std::string buffer(int operand);
  std::string scalar(int slot);
  std::string partials();
  std::string counters();
  std::string error_flag(int flag);
  /// The whole array. `firsts` has one more than there are parts, which stands for the unused ones.
  std::string first_blocks(std::span<const SymInt> firsts);

  /// A number that the source must not depend on. Numbers from different `site`s get different
  /// fields even when they happen to be equal, unless the kernel is specialised.
  std::string number(std::string_view role, int site, SymInt value);
  /// The same, unless the kernel may bake it in.
  std::string number_or_literal(std::string_view role, int site, SymInt value);
  /// For quotient() and modulo().
  std::string divisor(int site, SymInt value);
  /// The same, for one that the source must not depend on.
  std::string variable_divisor(int site, SymInt value);

  bool is_literal(SymInt value) const { return abs(value) <= (is_specialized_ ? 64 : 1); }

  std::string declaration() const;
  void move_into(Launchable& launchable) &&;

 private:
  std::string bound(const std::string& type, const std::string& name, size_t bytes,
                    Binding::Kind kind, graph::InstructionId instruction = -1);
  size_t add_field(std::string_view type, std::string_view name, size_t bytes, size_t alignment);
  std::string bound_by_part(std::string_view type, const std::string& name, size_t bytes,
                            Binding::Kind kind,
                            std::vector<graph::InstructionId> schedule::Part::*list, int slot);
  std::string numbers_by_part(const std::string& name, std::span<const SymInt> numbers);
  /// Of the arrays. A few parts get short ones, and any more the longest that fit.
  size_t capacity() const;
  std::string number_field(Binding::Kind kind, std::string_view role, int site, SymInt value,
                           std::span<const std::byte> bytes);
  bool is_full() const;

  const schedule::Kernel& kernel_;
  int index_bytes_;
  bool divides_narrow_;
  bool is_specialized_;
  std::span<const schedule::Part> parts_;
  std::string fields_;
  std::vector<std::byte> bytes_;
  size_t alignment_ = 1;
  std::vector<Binding> bindings_;
  std::map<std::string, std::string> bound_names_;
  std::map<std::tuple<std::string, int, SymInt>, std::string> constants_;
};

}  // namespace ingot::codegen
