// What the writer adds to any loop. Declarations go just before the loop.
#include "random_programs/loops/writer.hpp"

namespace ingot::random_programs::loops {

void Writer::add_extras(Loop& loop) {
  if (g.chance(20)) add_branch(loop);
  if (g.chance(8)) add_inner_loop(loop);
  if (g.chance(18)) add_probe(loop);
  if (g.chance(15)) add_list(loop);
  if (g.chance(12)) add_lasting_view(loop);
  if (g.chance(45)) add_evaluation(loop);
  const int64_t trouble = g.between(0, 99);
  if (trouble < 8) {
    add_shape_error(loop);
  } else if (trouble < 16) {
    add_data_error(loop);
  } else if (trouble < 28 && !g.is_for_slopes()) {
    // A gradient needs more memory, and so would stop at another turn than the differences.
    add_memory_limit(loop);
  }
}

void Writer::insert_anywhere(Loop& loop, Statement statement) {
  const int64_t length = std::ssize(loop.body);
  loop.body.insert(loop.body.begin() + (g.chance(50) ? length : g.between(0, length)),
                   std::move(statement));
}

/// Skips a statement on some turns, or does something else there.
void Writer::add_branch(Loop& loop) {
  const Count condition = sometimes(loop.turn, loop.turns);
  const Term changed = g.one_of(carried_).name;
  const Block other = block_of([&] { renew(changed, formula({changed})); });
  const auto at = loop.body.begin() + g.between(0, std::ssize(loop.body) - 1);
  if (at->declares || g.chance(35)) return insert_anywhere(loop, branch_of(condition, other));
  *at = branch_of(equals(condition, 0), {*at});
  if (g.chance(50)) loop.body.insert(at, branch_of(condition, other));
}

void Writer::add_inner_loop(Loop& loop) {
  Statement& repeated = loop.body[g.between(0, std::ssize(loop.body) - 1)];
  if (repeated.declares) return;
  const Count turns = g.one_of<Count>({2, 3, loop.turn % 3, irregular(loop.turn, 4)});
  repeated = loop_of(Count::named(new_name("j")), turns, {repeated});
}

void Writer::add_probe(Loop& loop) {
  const Term element = element_of(g.one_of(carried_));
  const Term trace = changing_state({loop.turns});
  insert_anywhere(loop, writing(trace(loop.turn), Write::assign, element));
}

/// Of aliases, which see later writes, or of values, which do not.
void Writer::add_list(Loop& loop) {
  const std::string list = new_name("list");
  const Carried source = g.one_of(carried_);
  add(list_declaration(list));
  Statement push = pushing(
      list, g.one_of({source.name, copied(source.name), source.name * 3, element_of(source)}));
  if (g.chance(40)) push = branch_of(sometimes(loop.turn, loop.turns), {push});
  insert_anywhere(loop, push);
  const int64_t stride = g.one_of({1, 1, 7, 1000});
  epilogue_.push_back(list_reading(list, stride, g.chance(40)));
}

/// A view or a pending value from before the loop, or from one of its turns.
void Writer::add_lasting_view(Loop& loop) {
  const Carried source = g.one_of(carried_);
  const bool is_view = !source.shape.empty() && g.chance(60);
  const Term value = is_view ? source.name(part(std::nullopt, std::nullopt, 2)) : source.name + 1;
  const Term kept = declare(value);
  if (g.chance(70)) {
    insert_anywhere(loop, branch_of(sometimes(loop.turn, loop.turns), {rebinding(kept, value)}));
  }
  epilogue_.push_back(reading(kept));
}

void Writer::add_evaluation(Loop& loop) {
  const Carried source = g.one_of(carried_);
  Statement statement = g.one_of(
      {evaluating(results_), evaluating(results_), evaluating({source.name}), reading(source.name),
       reading(element_of(source)), reading(folded(Reduction::max, source.name))});
  if (g.chance(45)) statement = branch_of(sometimes(loop.turn, loop.turns), {statement});
  insert_anywhere(loop, statement);
}

/// A write that every turn makes, and that on some has one element too many.
void Writer::add_shape_error(Loop& loop) {
  const Term element = element_of(g.one_of(carried_));
  const Term recent = changing_state({4});
  const bool goes_on = g.chance(35);
  const Count is_wrong =
      goes_on ? sometimes(loop.turn, loop.turns) : equals(loop.turn, extent(0, loop.turns - 1));
  insert_anywhere(
      loop, writing(recent(up_to(2)), Write::assign, recent(part(1, is_wrong + 3)) + element));
  if (goes_on) {
    loop.body = {attempt_of("ShapeError", loop.body)};
  } else {
    loop.exception = "ShapeError";
  }
}

/// One turn spoils a total that is computed from the state. The state itself stays healthy.
void Writer::add_data_error(Loop& loop) {
  const Carried source = g.one_of(carried_);
  const bool divides = source.shape.empty() || g.chance(50);
  const std::string exception = divides ? "ZeroDivisionError" : "IndexError";
  const Term table = declare(
      noise_of({loop.turns}, eager::i32, names_, divides ? 1 : 0, divides ? 7 : source.shape[0]));
  add(filling(table(extent(0, loop.turns - 1)), divides ? 0 : source.shape[0]));
  const Term risky =
      divides ? quotient(cast(source.name, eager::i32), table(loop.turn))
              : cast(taken(source.name, table(part(loop.turn, loop.turn + 1))), eager::i32);
  const Term total = declare(noise_of(source.shape, eager::i32, names_, 0, 7));
  insert_anywhere(
      loop, g.chance(50) ? rebinding(total, total + risky) : writing(total, Write::add, risky));
  if (g.chance(30)) loop.body.push_back(evaluating({total, source.name}));
  if (g.chance(60)) {
    const Count condition = sometimes(loop.turn, loop.turns);
    insert_anywhere(loop, g.chance(50) ? reading(total) : branch_of(condition, {reading(total)}));
    loop.exception = exception;
  }
  epilogue_.push_back(attempt_of(exception, {reading(total)}));
  epilogue_.push_back(filling(total, 1));
  epilogue_.push_back(reading(total));
}

void Writer::add_memory_limit(Loop& loop) {
  const int64_t bytes = eager::product(g.one_of(carried_).shape) * type.bytes;
  const int64_t room = g.chance(50) ? 0 : extent(0, 2 * bytes);
  const Count is_due = equals(loop.turn, extent(0, loop.turns * 2 / 3));
  insert_anywhere(loop, branch_of(is_due, {limiting_memory(room)}));
  // Without this, only the library's own cuts can run out.
  if (g.chance(40)) add_evaluation(loop);
  loop.exception = "OutOfMemory";
}

}  // namespace ingot::random_programs::loops
