#include "random_programs/loops/checking.hpp"

#include "random_programs/program.hpp"

namespace ingot::random_programs::loops {
namespace {

bool runs_to_the_end(const Block& script, Frame<Tensor>& model) {
  try {
    run(script, model);
    return true;
  } catch (const eager::Refused&) {
    return false;
  } catch (const Error&) {
    return false;
  }
}

std::string counters_as_text(const Counters& counters) {
  std::string text;
  for (const auto& [name, value] : counters) text += fmt::format(", {} = {}", name, value);
  return text;
}

std::string sight_as_text(const Sight& sight) {
  return fmt::format("`{}` of {}{}", sight.code, sight.kind, counters_as_text(sight.counters));
}

/// The statement that is `index`th in the text, as its block and its place there.
std::pair<Block*, size_t> locate(Block& block, int64_t& index) {
  for (size_t place = 0; place < block.size(); ++place) {
    if (index-- == 0) return {&block, place};
    const auto found = locate(block[place].body, index);
    if (found.first != nullptr) return found;
  }
  return {nullptr, 0};
}

int64_t statements_in(const Block& block) {
  int64_t count = std::ssize(block);
  for (const Statement& statement : block) count += statements_in(statement.body);
  return count;
}

enum class Cut : uint8_t { statement, condition, half_the_turns, an_eighth_of_the_turns };

std::optional<Block> with_cut(Block script, int64_t index, Cut cut) {
  const auto [block, place] = locate(script, index);
  if (block == nullptr) return std::nullopt;
  Statement& statement = (*block)[place];
  if (cut == Cut::statement) {
    block->erase(block->begin() + place);
  } else if (cut == Cut::condition) {
    if (statement.kind != Statement::Kind::branch) return std::nullopt;
    statement = scope_of("Always", statement.body);
  } else {
    const int64_t turns = statement.count.constant.value_or(0);
    if (statement.kind != Statement::Kind::loop || turns < 2) return std::nullopt;
    statement.count = cut == Cut::half_the_turns ? turns / 2 : turns * 7 / 8;
  }
  return script;
}

}  // namespace

std::optional<std::vector<Sight>> sights_in_model(const Block& script) {
  Frame<Tensor> model;
  if (!runs_to_the_end(script, model)) return std::nullopt;
  return std::move(model.seen);
}

std::optional<std::string> script_mismatch(const Block& script) {
  Frame<Array> library;
  std::optional<std::string> thrown;
  try {
    run(script, library);
  } catch (const std::exception& error) {
    thrown = fmt::format("it throws{}: {}", counters_as_text(library.counters), error.what());
  }
  set_memory_limit(INT64_MAX);

  // The model comes second, since only the library knows where memory runs out. That may lead the
  // model to a sum that it refuses, and then the reads up to there count.
  Frame<Tensor> model;
  model.starved = library.starved;
  const bool is_complete = runs_to_the_end(script, model);
  for (size_t index = 0; index < model.seen.size(); ++index) {
    const Sight& expected = model.seen[index];
    if (index == library.seen.size()) return thrown.value_or("no " + sight_as_text(expected));
    const Sight& actual = library.seen[index];
    if (sight_as_text(actual) != sight_as_text(expected)) {
      return fmt::format("{} instead of {}", sight_as_text(actual), sight_as_text(expected));
    }
    if (const auto wrong = difference(expected.numbers, actual.numbers)) {
      return fmt::format("{}: {}", sight_as_text(expected), *wrong);
    }
  }
  if (!is_complete) return library.starved.empty() ? "the model refuses it" : thrown;
  if (library.seen.size() > model.seen.size()) {
    return "an extra " + sight_as_text(library.seen[model.seen.size()]);
  }
  return thrown;
}

Block shrink_script(Block script, int attempts) {
  const auto try_cut = [&](int64_t index, Cut cut) {
    std::optional<Block> shorter = with_cut(script, index, cut);
    if (attempts <= 0 || !shorter || !sights_in_model(*shorter)) return false;
    --attempts;
    if (!script_mismatch(*shorter)) return false;
    script = std::move(*shorter);
    return true;
  };
  for (bool has_helped = true; has_helped;) {
    has_helped = false;
    // Outer statements come first, so whole loops go before their lines are tried.
    for (int64_t index = 0; index < statements_in(script); ++index) {
      for (const Cut cut :
           {Cut::statement, Cut::condition, Cut::half_the_turns, Cut::an_eighth_of_the_turns}) {
        while (try_cut(index, cut)) has_helped = true;
      }
    }
  }
  return script;
}

}  // namespace ingot::random_programs::loops
