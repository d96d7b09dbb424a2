// How a kernel's parts are spelled in source, for both back ends.
#pragma once

#include <functional>
#include <string>

#include "codegen/arguments.hpp"
#include "schedule/kernel.hpp"

namespace ingot::codegen {

using schedule::Affine;
using schedule::AxisSet;
using schedule::Kernel;
using schedule::Store;
using schedule::Value;
using schedule::ValueId;

/// Says what the kernel computes, as in exp_subtract_sum_f32.
std::string kernel_name(const Kernel& kernel);

/// The includes, aliases and Arguments struct that come before the kernel's functions.
std::string preamble(const Kernel& kernel, std::vector<std::string> back_end_headers,
                     std::string_view index_type, const Arguments& arguments);

std::string value_name(const Kernel& kernel, ValueId id);
std::string_view value_type(const Value& value);

/// The site that names the arguments of a store, apart from those of every value.
inline int site_of(const Store& store) { return -2 - store.operand; }

/// What the elements that `store` adds to count as.
std::string_view shown_type(const Kernel& kernel, const Store& store);

/// The function that a Kind::apply value calls.
std::string function_name(const Value& value);

/// The accumulator of a Kind::reduce value. An arg-reduction keeps positions as `position_type`.
std::string accumulator_type(const Kernel& kernel, const Value& value,
                             std::string_view position_type = "Index");
/// No accumulator's state is larger.
inline constexpr int64_t most_state_bytes = 32;
inline constexpr int64_t most_user_state_bytes = 24;

/// A term of an index: an expression, and the number that it is multiplied by.
struct ScaledTerm {
  std::string factor;
  SymInt coefficient;
};

/// The sum of the products and `constant`. A constant that may differ from one use of the kernel to
/// the next is an argument even when it is zero.
std::string sum_text(Arguments& arguments, int site, const std::vector<ScaledTerm>& products,
                     SymInt constant, bool may_differ);

/// Whether `index` reaches all of an operand from its start, so that no other offset is possible.
bool covers_operand(const Kernel& kernel, int operand, const Affine& index);

/// The function of runtime_kernels/indexing.hpp that gives a derived variable, and its bound.
struct Derivation {
  std::string_view function;
  std::string bound;
};
/// For an operand whose greatest value is `highest`.
Derivation derivation(Arguments& arguments, int site, const schedule::Variable& variable,
                      SymInt highest);

/// A derived variable's operation on the expression `operand`, whose greatest value is `highest`.
std::string derived_text(Arguments& arguments, int site, const schedule::Variable& variable,
                         const std::string& operand, SymInt highest);

}  // namespace ingot::codegen
