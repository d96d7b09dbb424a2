#include "random_programs/loops/statements.hpp"

#include "random_programs/program.hpp"

namespace ingot::random_programs::loops {
namespace {

using eager::require;
using fmt::format;
using Kind = Statement::Kind;

Statement simple(const std::string& code, const auto& both, bool declares = false) {
  return {.text = code, .on_model = both, .on_library = both, .declares = declares};
}

/// What a variable holds once it is given `value`.
Array held(const Term& value, Frame<Array>& f) {
  Array& result = value.in(f);
  if (value.is_name) return result;
  return std::move(result);
}

Tensor held(const Term& value, Frame<Tensor>& f) {
  const Tensor& result = value.in(f);
  // A full integer index and an advanced index are copies when named.
  const bool is_copy = !value.is_name && (result.rank() == 0 || result.is_selection);
  Tensor kept = is_copy ? result.copy() : result;
  if (f.has_met_error) f.spoilt.insert(kept.memory);
  return kept;
}

void write_to(const Term& place, Write how, const Tensor& value, Frame<Tensor>& f) {
  const bool is_spoilt = f.has_met_error;
  const Tensor& target = place.in(f);
  if (!eager::broadcasts_to(value.shape, target.shape)) throw ShapeError("it does not fit");
  if (how == Write::assign) {
    target.assign(value);
    if (place.is_name) f.spoilt.erase(target.memory);
  } else {
    update(how == Write::add ? Binary::add : Binary::subtract, target, value);
  }
  if (is_spoilt) f.spoilt.insert(target.memory);
}

void write_to(const Term& place, Write how, const Array& value, Frame<Array>& f) {
  const auto write = [&]<class Target>(Target&& target) {
    switch (how) {
      case Write::assign: std::forward<Target>(target).assign(value); break;
      case Write::add: std::forward<Target>(target) += value; break;
      case Write::subtract: std::forward<Target>(target) -= value; break;
    }
  };
  place.is_name ? write(place.in(f)) : write(std::move(place.in(f)));
}

void look_at(const std::string& code, const Tensor& a, Frame<Tensor>& f) {
  if (f.has_met_error) throw IndexError("an error in the data");
  f.seen.push_back(
      {code, f.counters, format("{} ({})", a.type.name, listed(a.shape)), a.numbers()});
}

void look_at(const std::string& code, const Array& a, Frame<Array>& f) {
  Numbers numbers = numbers_of(a);
  if (f.probe != nullptr) f.probe->output(a);
  const Integers shape(a.shape().begin(), a.shape().end());
  f.seen.push_back({code, f.counters, format("{} ({})", type_for(a.dtype()).name, listed(shape)),
                    std::move(numbers)});
}

/// The model does not tell the errors in the data apart.
bool is_caught_as(const Error& error, const std::string& name, bool is_model) {
  if (dynamic_cast<const IndexError*>(&error) != nullptr) {
    return name == "IndexError" || (is_model && name == "ZeroDivisionError");
  }
  return (name == "ZeroDivisionError" && dynamic_cast<const ZeroDivisionError*>(&error)) ||
         (name == "ShapeError" && dynamic_cast<const ShapeError*>(&error)) ||
         (name == "ValueError" && dynamic_cast<const ValueError*>(&error)) ||
         (name == "OutOfMemory" && dynamic_cast<const OutOfMemory*>(&error));
}

void run_simple(const Statement& statement, Frame<Tensor>& f) {
  if (f.starved.contains(++f.statements_run)) throw OutOfMemory("as in the library");
  f.has_met_error = false;
  statement.on_model(f);
}

void run_simple(const Statement& statement, Frame<Array>& f) {
  ++f.statements_run;
  if (f.probe != nullptr) f.probe->before_statement();
  try {
    statement.on_library(f);
  } catch (const OutOfMemory&) {
    f.starved.insert(f.statements_run);
    throw;
  }
}

template <class A>
void run_statement(const Statement& statement, Frame<A>& f) {
  switch (statement.kind) {
    case Kind::simple:
      run_simple(statement, f);
      f.temporaries.clear();
      break;
    case Kind::scope: run(statement.body, f); break;
    case Kind::loop:
      for (int64_t turn = 0; turn < statement.count.value(f.counters); ++turn) {
        f.counters[statement.text] = turn;
        run(statement.body, f);
      }
      f.counters.erase(statement.text);
      break;
    case Kind::branch:
      if (statement.count.value(f.counters) != 0) run(statement.body, f);
      break;
    case Kind::attempt: try { run(statement.body, f);
      } catch (const Error& error) {
        if (!is_caught_as(error, statement.text, std::same_as<A, Tensor>)) throw;
        f.seen.push_back({"catch", f.counters, statement.text, {}});
      }
      if (std::same_as<A, Array> && statement.text == "OutOfMemory") set_memory_limit(INT64_MAX);
  }
}

template <class A>
void run_in_scope(const Block& block, Frame<A>& f) {
  const auto leave = [&f, outer = f.declared.size()] {
    f.temporaries.clear();
    for (; f.declared.size() > outer; f.declared.pop_back()) {
      f.arrays.erase(f.declared.back());
      f.lists.erase(f.declared.back());
    }
  };
  try {
    for (const Statement& statement : block) run_statement(statement, f);
  } catch (...) {
    leave();
    throw;
  }
  leave();
}

std::string block_as_cpp(const Block& block, const std::string& indent) {
  std::string text;
  for (const Statement& each : block) {
    const std::string body = format("{}{}}}", block_as_cpp(each.body, indent + "  "), indent);
    text += indent;
    switch (each.kind) {
      case Kind::simple: text += each.text; break;
      case Kind::scope: text += format("{{  // {}\n{}", each.text, body); break;
      case Kind::loop:
        text += format("for (int64_t {0} = 0; {0} < {1}; ++{0}) {{\n{2}", each.text,
                       enclosed(each.count.code), body);
        break;
      case Kind::branch: text += format("if ({}) {{\n{}", each.count.code, body); break;
      case Kind::attempt:
        text += format("try {{\n{} catch (const {}&) {{}}", body, each.text);
        if (each.text == "OutOfMemory") text += format("\n{}set_memory_limit(INT64_MAX);", indent);
    }
    text += '\n';
  }
  return text;
}

}  // namespace

Statement declaration(const std::string& name, const Term& value) {
  const auto declare = [=](auto& f) {
    f.arrays.emplace(name, held(value, f));
    f.declared.push_back(name);
  };
  return simple(format("Array {} = {};", name, value.code), declare, true);
}

Statement count_declaration(const std::string& name, const Term& value) {
  const auto declare = [=](auto& f) {
    f.counters[name] = static_cast<int64_t>(item_of(value.in(f)).real);
  };
  return simple(format("const auto {} = {}.item<int64_t>();", name, enclosed(value.code)), declare,
                true);
}

Statement rebinding(const Term& name, const Term& value) {
  return simple(format("{} = {};", name.code, value.code),
                [=](auto& f) { name.in(f) = held(value, f); });
}

Statement swapping(const Term& first, const Term& second) {
  return simple(format("std::swap({}, {});", first.code, second.code),
                [=](auto& f) { std::swap(first.in(f), second.in(f)); });
}

Statement writing(const Term& place, Write how, const Term& value) {
  const char* const symbols[] = {"=", "+=", "-="};
  return simple(place.is_name && how == Write::assign
                    ? format("{}.assign({});", place.code, value.code)
                    : format("{} {} {};", place.code, symbols[static_cast<int>(how)], value.code),
                [=](auto& f) { write_to(place, how, value.in(f), f); });
}

Statement filling(const Term& place, const Count& value) {
  return {.text = format("{}.assign({});", place.code, value.code),
          .on_model =
              [=](Frame<Tensor>& f) {
                const auto filler = static_cast<double>(value.value(f.counters));
                write_to(place, Write::assign, eager::weak_number(filler, eager::i64), f);
              },
          .on_library =
              [=](Frame<Array>& f) { write_to(place, Write::assign, value.value(f.counters), f); }};
}

Statement evaluating(const std::vector<Term>& terms) {
  std::string list;
  for (const Term& each : terms) list += (list.empty() ? "" : ", ") + each.code;
  return simple(format("eval({});", list), [=]<class A>(Frame<A>& f) {
    std::vector<A> arrays;
    for (const Term& each : terms) arrays.push_back(each.in(f));
    if constexpr (std::same_as<A, Array>) eval(arrays);
  });
}

Statement reading(const Term& value) {
  const std::string code = enclosed(value.code) + ".to_vector<double>();";
  return simple(code, [=](auto& f) { look_at(code, value.in(f), f); });
}

Statement list_declaration(const std::string& list) {
  const auto declare = [=](auto& f) {
    f.lists[list] = {};
    f.declared.push_back(list);
  };
  return simple(format("std::vector<Array> {};", list), declare, true);
}

Statement pushing(const std::string& list, const Term& value) {
  return simple(format("{}.push_back({});", list, value.code), [=](auto& f) {
    require(f.lists.contains(list), "no such list");
    f.lists.at(list).push_back(held(value, f));
  });
}

Statement list_reading(const std::string& list, int64_t stride, bool evaluates_first) {
  const std::string code =
      format("{1}for (auto n = std::ssize({0}) - 1; n >= 0; n -= {2}) {0}[n].to_vector<double>();",
             list, evaluates_first ? format("eval({}); ", list) : "", stride);
  return simple(code, [=]<class A>(Frame<A>& f) {
    require(f.lists.contains(list), "no such list");
    const std::vector<A>& entries = f.lists.at(list);
    if constexpr (std::same_as<A, Array>) {
      if (evaluates_first) eval(entries);
    }
    for (int64_t n = std::ssize(entries) - 1; n >= 0; n -= stride) {
      look_at(format("{}[{}].to_vector<double>();", list, n), entries[n], f);
    }
  });
}

Statement limiting_memory(int64_t room) {
  return {.text = format("set_memory_limit(stats().bytes_in_use + {});", room),
          .on_model = [](auto&) {},
          .on_library = [=](auto&) { set_memory_limit(stats().bytes_in_use + room); }};
}

Statement scope_of(const std::string& comment, Block body) {
  return {.kind = Kind::scope, .text = comment, .body = std::move(body)};
}

Statement loop_of(const Count& counter, const Count& turns, Block body) {
  return {.kind = Kind::loop, .text = counter.code, .count = turns, .body = std::move(body)};
}

Statement branch_of(const Count& condition, Block body) {
  return {.kind = Kind::branch, .count = condition, .body = std::move(body)};
}

Statement attempt_of(const std::string& exception, Block body) {
  return {.kind = Kind::attempt, .text = exception, .body = std::move(body)};
}

void run(const Block& block, Frame<Tensor>& frame) { run_in_scope(block, frame); }
void run(const Block& block, Frame<Array>& frame) { run_in_scope(block, frame); }

std::string script_as_cpp(const Block& script) { return to_cpp({}) + block_as_cpp(script, ""); }

}  // namespace ingot::random_programs::loops
