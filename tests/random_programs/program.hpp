// A program that runs on both the model and the library: comparing, shrinking and printing it.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "random_programs/probe.hpp"
#include "random_programs/twins.hpp"

namespace ingot::random_programs {

/// A name for an array, and what the generator knows of it.
struct Variable {
  int id = 0;
  Type type;
  Integers shape;

  std::string name() const { return "v" + std::to_string(id); }
  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return eager::product(shape); }
};

/// A running program's arrays, as Tensors or as Arrays.
template <class A>
struct State {
  std::map<int, A> arrays;
  /// What the current step has read on the host.
  Numbers seen;
  /// The variables that the current step has used.
  mutable std::set<int> used;
  Probe* probe = nullptr;

  const A& operator[](const Variable& variable) const {
    const auto found = arrays.find(variable.id);
    eager::require(found != arrays.end(), "no such variable");
    used.insert(variable.id);
    return found->second;
  }
  std::vector<A> operator[](const std::vector<Variable>& variables) const {
    std::vector<A> found;
    for (const Variable& variable : variables) found.push_back((*this)[variable]);
    return found;
  }
};

using ModelState = State<Tensor>;
using LibraryState = State<Array>;

/// What a data error may have done to an array, and to all that is computed from it.
enum class Harm : uint8_t {
  healthy,
  skipped,  ///< A read may throw once.
  spoilt,   ///< Every read may throw, and one that does not must show no made-up element.
};

struct Step {
  std::string code;
  std::function<void(ModelState&)> on_model;
  std::function<void(LibraryState&)> on_library;
  std::optional<Variable> defines = {};
  bool is_drop = false;
  /// Says what is wrong with what the library has read, where that need not equal the model's.
  std::function<std::optional<std::string>(const ModelState&, const Numbers&)> judge = {};
  /// To what it defines or writes.
  Harm harm = Harm::healthy;
};

using Program = std::vector<Step>;

Step definition(const Variable& variable, const std::string& expression,
                std::function<Tensor(ModelState&)> on_model,
                std::function<Array(LibraryState&)> on_library);

/// Defines a stored array of `count` different integers from `low` up, in no order.
Step input(const Variable& variable, int64_t low, int64_t count);

Step drop(const Variable& variable);

/// Says which elements are not identical, if any.
std::optional<std::string> difference(const Numbers& expected, const Numbers& actual);

bool throws_data_error(const std::function<void()>& action);

/// How the library first differs from the model, if it does. A program ends early where a step that
/// would have changed something rightly throws.
std::optional<std::string> find_mismatch(const Program& program);

/// On the library alone. The outputs are the variables that are left at the end.
void run_probed(const Program& program, Probe& probe);

/// A shorter program that still has a mismatch, found in at most `attempts` runs.
Program shrink(Program program, int attempts);

/// The body of a C++ function.
std::string to_cpp(const Program& program);

}  // namespace ingot::random_programs
