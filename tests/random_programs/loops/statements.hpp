// A script is a tree of statements, which runs on both the model and the library.
#pragma once

#include "random_programs/loops/terms.hpp"

namespace ingot::random_programs::loops {

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum class Kind : uint8_t { simple, scope, loop, branch, attempt };

  Kind kind = Kind::simple;
  /// The C++ of a simple statement, a scope's comment, a loop's counter, or the exception to catch.
  std::string text;
  std::function<void(Frame<Tensor>&)> on_model = {};
  std::function<void(Frame<Array>&)> on_library = {};
  /// A loop's turns, or a branch's condition.
  Count count = {};
  Block body = {};
  bool declares = false;
};

enum class Write : uint8_t { assign, add, subtract };

Statement declaration(const std::string& name, const Term& value);
/// Of an integer that is read from `value` on the host.
Statement count_declaration(const std::string& name, const Term& value);
Statement rebinding(const Term& name, const Term& value);
Statement swapping(const Term& first, const Term& second);
Statement writing(const Term& place, Write how, const Term& value);
Statement filling(const Term& place, const Count& value);
Statement evaluating(const std::vector<Term>& terms);
Statement reading(const Term& value);
Statement list_declaration(const std::string& list);
Statement pushing(const std::string& list, const Term& value);
/// Of every `stride`th entry, from the last.
Statement list_reading(const std::string& list, int64_t stride, bool evaluates_first);
/// It lasts until the end of the attempt that catches OutOfMemory.
Statement limiting_memory(int64_t room);

Statement scope_of(const std::string& comment, Block body);
Statement loop_of(const Count& counter, const Count& turns, Block body);
Statement branch_of(const Count& condition, Block body);
Statement attempt_of(const std::string& exception, Block body);

/// The model throws eager::Refused for a script that is invalid, or whose bits are left open.
void run(const Block& block, Frame<Tensor>& frame);
void run(const Block& block, Frame<Array>& frame);

/// The body of a C++ function.
std::string script_as_cpp(const Block& script);

}  // namespace ingot::random_programs::loops
