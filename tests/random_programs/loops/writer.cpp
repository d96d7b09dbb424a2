#include "random_programs/loops/writer.hpp"

#include <algorithm>
#include <cmath>

#include "random_programs/loops/checking.hpp"

namespace ingot::random_programs::loops {
namespace {

/// Nothing if the model refuses it, or if it overflows, which would hide what came before.
std::optional<Statement> try_move(const LoopMove& move, uint64_t seed, uint64_t size_seed,
                                  Purpose purpose) {
  try {
    Statement scope = Writer(move, seed, size_seed, purpose).finish();
    const auto sights = sights_in_model({scope});
    if (!sights) return std::nullopt;
    for (const Sight& sight : *sights) {
      for (const eager::Number each : sight.numbers) {
        if (!std::isfinite(each.real)) return std::nullopt;
      }
    }
    return scope;
  } catch (const eager::Refused&) {
    return std::nullopt;
  }
}

}  // namespace

Block generate_script(uint64_t seed, Purpose purpose) {
  std::vector<LoopMove> moves;
  for (const auto& family :
       {recurrence_moves(), slice_moves(), stencil_moves(), join_moves(), mask_moves()}) {
    for (const LoopMove& move : family) moves.insert(moves.end(), move.weight, move);
  }
  Generator g(seed);
  const auto new_seed = [&] { return static_cast<uint64_t>(g.between(0, INT32_MAX)); };
  const LoopMove move = g.one_of(moves);
  for (int tries = 0; tries < 100; ++tries) {
    const uint64_t code_seed = new_seed();
    const std::optional<Statement> first = try_move(move, code_seed, new_seed(), purpose);
    if (!first) continue;
    Block script{*first};
    if (g.chance(25)) {
      if (const auto again = try_move(move, code_seed, new_seed(), purpose))
        script.push_back(*again);
    }
    return script;
  }
  throw std::logic_error(fmt::format("the model refuses every try of '{}'", move.name));
}

Writer::Writer(const LoopMove& move, uint64_t seed, uint64_t size_seed, Purpose purpose)
    : g(seed, purpose), move_(move), sizes_(size_seed) {
  using namespace eager;
  type = g.one_of({i32, i32, i32, i64, i64, u32, i16, u8, f32, f32, f32, f32, f64, f64});
  if (g.is_for_slopes()) type = f64;
  if (move.has_sums) return;
  if (g.chance(8)) type = g.allowed(g.one_of({f16, bf16}));
  rounds_ = type.is_inexact() && g.chance(70);
}

Statement Writer::finish() {
  move_.write(*this);
  // What is dropped unread is no part of the loop's result, but may be of its state.
  std::vector<Term> kept;
  for (const int64_t index : g.permutation(static_cast<int>(results_.size()))) {
    if (g.chance(88) || kept.empty()) {
      kept.push_back(results_[index]);
    } else {
      add(rebinding(results_[index], empty_array()));
    }
  }
  if (g.chance(60)) add(evaluating(kept));
  const bool reads_extras_first = g.chance(40);
  if (reads_extras_first) block_.insert(block_.end(), epilogue_.begin(), epilogue_.end());
  for (const Term& result : kept) add(reading(result));
  if (!reads_extras_first) block_.insert(block_.end(), epilogue_.begin(), epilogue_.end());
  block_.insert(block_.begin(), prologue_.begin(), prologue_.end());
  return scope_of(move_.name, block_);
}

// ---- Sizes

int64_t Writer::turns(int64_t most) {
  // Slopes grow with each turn, until no difference shows them.
  const bool is_short = g.chance(12) || g.is_for_slopes();
  return is_short ? extent(2, std::min<int64_t>(most, 9)) : extent(most / 3 + 1, most);
}

Integers Writer::shape(int rank, int64_t elements, int64_t least_extent) {
  // Some pass the threshold of the kernels for large arrays.
  if (g.chance(12)) elements *= 8;
  const auto side = static_cast<int64_t>(std::pow(elements, 1.0 / std::max(rank, 1)));
  Integers extents(rank);
  for (int64_t& each : extents) {
    each = g.chance(15) ? extent(1, 4) : extent(side / 2, side + side / 3);
    if (g.chance(20) && each > 8) each -= each % 8;
    each = std::max(each, least_extent);
  }
  return extents;
}

// ---- Values

Term Writer::declare(const Term& value) {
  const std::string name = new_name("v");
  add(declaration(name, value));
  return named(name);
}

Term Writer::constant(const Integers& shape) {
  const auto stored = [&](const Integers& extents) {
    return noise_of(extents, type, names_ + 1, 0, type.is_integer() ? 101 : 13);
  };
  const int64_t form = g.between(0, 99);
  if (form < 12) return declare(stored(shape) + 1);
  if (form < 20 && shape.size() > 1) return declare(turned(stored({shape.rbegin(), shape.rend()})));
  if (form >= 30 || shape.empty()) return declare(stored(shape));
  const int gapped = axis(static_cast<int>(shape.size()));
  const int64_t step = g.between(1, 2);
  Integers larger = shape;
  larger[gapped] = shape[gapped] * step + 1;
  const Term parent = declare(stored(larger));
  // It shows a write that strays beyond the view.
  if (g.chance(70)) epilogue_.push_back(reading(parent));
  return declare(along(parent, gapped, part(1, std::nullopt, step)));
}

Term Writer::changing_state(const Integers& shape) {
  return results_.emplace_back(constant(shape));
}

Term Writer::state(const Integers& shape) {
  carried_.push_back({changing_state(shape), shape});
  return carried_.back().name;
}

Term Writer::let(const Term& value) {
  if (counters_.empty() || !g.chance(15)) return declare(value);
  Term name = named(new_name("v"));
  prologue_.push_back(declaration(name.code, empty_array()));
  epilogue_.push_back(reading(name));
  add(rebinding(name, value));
  return name;
}

Count Writer::let_count(const Term& value) {
  const std::string name = new_name("n");
  add(count_declaration(name, value));
  return Count::named(name);
}

Term Writer::element_of(const Carried& carried) {
  std::vector<Entry> entries;
  for (const int64_t each : carried.shape) entries.emplace_back(extent(0, each - 1));
  return subscript(carried.name, entries);
}

Term Writer::formula(const std::vector<Term>& terms) {
  // Terms mostly come in by steps that can be undone, so that an early fault is not forgotten.
  Term value = g.chance(25) ? terms.front() * 3 : terms.front();
  for (size_t index = 1; index < terms.size(); ++index) {
    Term operand = terms[index];
    const Term& other = terms[g.between(0, static_cast<int64_t>(index) - 1)];
    switch (g.between(0, 11)) {
      case 0:
      case 1: operand = operand * g.one_of({3, 5}); break;
      case 2: operand = rounds_ ? operand * 0.1 : operand * other; break;
      case 3: operand = binary(Binary::maximum, operand, other); break;
      case 4: operand = chosen(operand < 6, other, operand); break;
      case 5:
        operand = cast(cast(operand, type.is_integer() ? eager::i8 : g.allowed(eager::f16)), type);
        break;
      default: break;
    }
    const Binary third = type.is_integer() ? Binary::bit_xor : Binary::add;
    value = binary(g.one_of({Binary::add, Binary::subtract, third}), value, operand);
  }
  // A scalar that changes must not be kept from the turn that was planned.
  if (!counters_.empty() && g.chance(30)) {
    value = value + g.one_of(counters_) % g.one_of({2, 7, 97});
  } else if (terms.size() == 1) {
    value = value + 1;
  }
  if (type.is_integer()) return g.chance(30) ? value % 101 : value;
  if (!rounds_) return value % 13;
  return g.chance(60) ? value * 1.3 % 13 : value * (0.9 / static_cast<double>(terms.size()));
}

Term Writer::bounded(const Term& value) {
  return type.is_integer() ? cast(value, type) : value % 13;
}

Count Writer::irregular(const Count& turn, const Count& count) {
  const int64_t factor = g.between(3, 40);
  return (turn * turn * factor + turn + g.between(1, 99)) % 1009 % count;
}

Count Writer::sometimes(const Count& turn, int64_t turns) {
  const int64_t period = g.one_of({2, 2, 3, 4, 5, 10, 16});
  switch (g.between(0, 6)) {
    case 0: return equals(irregular(turn, period), 0);
    case 1: return 0 < irregular(turn, period);
    case 2: return turn < extent(1, turns);
    case 3: return equals(turn, extent(0, turns - 1));
    default: return equals(turn % period, g.between(0, period - 1));
  }
}

// ---- Statements

void Writer::store(const Term& place, const Term& value) {
  if (g.chance(70)) return assign(place, value);
  // `x += x + c` doubles, and so would shift an early fault out of an integer.
  const bool is_reduced = type.is_integer() && g.chance(60);
  add(writing(place, g.one_of({Write::add, Write::subtract}), is_reduced ? value % 101 : value));
}

void Writer::renew(const Term& name, const Term& value) {
  g.chance(65) ? add(rebinding(name, value)) : store(name, value);
}

Block Writer::block_of(const std::function<void()>& write) {
  Block outer = std::exchange(block_, {});
  write();
  return std::exchange(block_, std::move(outer));
}

void Writer::plain_loop(const Count& turns, const std::function<void(const Count&)>& write_body) {
  const Count turn = counters_.emplace_back(Count::named(new_name("j")));
  Block body = block_of([&] { write_body(turn); });
  counters_.pop_back();
  add(loop_of(turn, turns, std::move(body)));
}

void Writer::loop(int64_t turns, const std::function<void(const Count&)>& write_body) {
  Loop made{counters_.emplace_back(Count::named(new_name("i"))), turns, {}};
  made.body = block_of([&] { write_body(made.turn); });
  add_extras(made);
  counters_.pop_back();

  Statement whole = loop_of(made.turn, turns, made.body);
  if (!made.exception.empty()) whole = attempt_of(made.exception, {whole});
  // After an exception, the second round shows that the program can go on.
  if (!g.chance(made.exception.empty() ? 15 : 50)) return add(whole);
  plain_loop(turns < 10 && !g.is_for_slopes() ? extent(8, 30) : extent(2, 3), [&](const Count&) {
    add(whole);
    const Term changed = g.one_of(carried_).name;
    if (g.chance(50)) renew(changed, formula({changed}));
    if (g.chance(30)) add(evaluating(results_));
  });
}

}  // namespace ingot::random_programs::loops
