// Loops in which each turn needs the one before, on arrays of fixed extents.
#include "random_programs/loops/writer.hpp"

namespace ingot::random_programs::loops {
namespace {

Integers with_axis(Integers shape, int axis, int64_t extent) {
  shape.insert(shape.begin() + axis, extent);
  return shape;
}

/// `x = f(x, y, c); y = g(y, x);`, in order or all at once.
void carry_state(Writer& w) {
  const Integers shape = w.shape(w.g.one_of({0, 1, 1, 1, 2, 2, 3}), 150);
  std::vector<Term> variables;
  for (int64_t left = w.g.between(1, 3); left > 0; --left) variables.push_back(w.state(shape));
  const Term c = w.constant({shape.begin() + w.g.between(0, shape.empty() ? 0 : 1), shape.end()});
  const bool is_at_once = w.g.chance(40);
  w.loop(w.turns(300 / std::ssize(variables)), [&](const Count&) {
    std::vector<Term> next;
    for (const Term& x : variables) {
      std::vector<Term> terms{x, w.g.one_of(variables)};
      if (terms[1].code == x.code || w.g.chance(40)) terms.push_back(c);
      if (!shape.empty() && w.g.chance(12)) terms.push_back(folded(Reduction::max, x));
      is_at_once ? next.push_back(w.let(w.formula(terms))) : w.renew(x, w.formula(terms));
    }
    for (size_t index = 0; index < next.size(); ++index) w.renew(variables[index], next[index]);
    if (w.g.chance(20)) w.add(swapping(variables.front(), variables.back()));
  });
}

/// `s = a(k) - c * s; out(k) = s;`
void filter(Writer& w) {
  const int rank = w.g.one_of({0, 0, 1, 1, 1, 2});
  const Integers shape = w.shape(rank, 24);
  const int64_t turns = w.turns(200);
  const int axis = w.axis(rank + 1);
  const int out_axis = w.g.chance(75) ? axis : w.axis(rank + 1);
  // The last few places may stay as they were.
  const int64_t length = turns + w.g.one_of({0, 0, 2});
  const Term out = w.state(with_axis(shape, out_axis, length));
  const Term a =
      axis == out_axis && w.g.chance(25) ? out : w.constant(with_axis(shape, axis, length));
  const Term c = w.constant(shape);
  const Term s = w.state(shape);
  const Term before = w.g.chance(35) ? w.state(shape) : c;
  const bool is_backwards = w.g.chance(35);
  w.loop(turns, [&](const Count& i) {
    const Count k = is_backwards ? turns - 1 - i : i;
    const bool writes_first = w.g.chance(20);
    if (writes_first) w.store(along(out, out_axis, k), s);
    const Term next = w.formula({s, along(a, axis, k), before});
    if (before.code == c.code) {
      w.renew(s, next);
    } else {
      const Term newest = w.let(next);
      w.add(rebinding(before, s));
      w.add(rebinding(s, newest));
    }
    if (!writes_first) w.store(along(out, out_axis, k), w.g.chance(70) ? s : w.formula({s, c}));
  });
}

/// `d(i) = x(i) + d(i - 1) - d(i - 2);`, and perhaps back again as in a tridiagonal solve.
void sweep(Writer& w) {
  const int rank = w.g.one_of({1, 2, 2, 2, 3});
  const int axis = w.axis(rank);
  const int64_t turns = w.turns(120);
  const int64_t stride = w.g.one_of({1, 1, 1, 1, 2});
  const int64_t reach = w.g.one_of({1, 1, 2, 2, 3});
  const int64_t length = (turns - 1) * stride + reach + 2;
  const Integers shape = with_axis(w.shape(rank - 1, 20), axis, length);
  const Term d = w.state(shape);
  const Term x = w.g.chance(35) ? w.state(shape) : w.constant(shape);
  const bool changes_x = w.g.chance(30);
  int64_t direction = w.g.one_of({1, 1, -1});
  for (int left = w.g.one_of({1, 1, 2}); left > 0; --left, direction = -direction) {
    w.loop(turns, [&](const Count& i) {
      const Count k = direction > 0 ? i * stride + reach : length - 1 - reach - i * stride;
      const auto back = [&](const Term& a, int64_t by) {
        return along(a, axis, k - by * direction);
      };
      std::vector<Term> terms{back(d, 1), back(x, 0)};
      if (reach > 1) terms.push_back(back(d, reach));
      // The place ahead still has its old value.
      if (w.g.chance(25)) terms.push_back(back(d, w.g.one_of({0, -1})));
      if (w.g.chance(10)) terms.push_back(along(d, axis, w.irregular(i, length)));
      // With these a lane needs other lanes' earlier turns.
      if (rank > 1 && w.g.chance(30)) {
        terms[0] = w.g.one_of({flipped(terms[0], 0), rolled(terms[0], 1, 0),
                               terms[0] + folded(Reduction::min, terms[0])});
      }
      w.store(back(d, 0), w.formula(terms));
      if (changes_x) w.store(back(x, 0), w.formula({back(x, 1), back(d, w.g.between(0, 1))}));
    });
  }
}

/// A table that is filled element by element, as for an edit distance.
void fill_table(Writer& w) {
  const int64_t rows = w.turns(14);
  const int64_t columns = w.extent(2, 14);
  Integers shape{rows + 1, columns + 1};
  if (w.g.chance(40)) shape.push_back(w.extent(1, 9));
  const Term t = w.state(shape);
  const Term cost = w.constant({columns});
  w.loop(rows, [&](const Count& i) {
    if (w.g.chance(40)) w.add(filling(t(i + 1, 0), i));
    w.plain_loop(w.g.chance(65) ? Count(columns) : i % columns + 1, [&](const Count& j) {
      w.store(t(i + 1, j + 1),
              w.formula({t(i + 1, j), t(i, j + 1), w.g.one_of({t(i, j), cost(j)})}));
    });
  });
}

}  // namespace

std::vector<LoopMove> recurrence_moves() {
  return {{"Carried state", 8, false, carry_state},
          {"A filter", 8, false, filter},
          {"A sweep", 10, false, sweep},
          {"A table", 3, false, fill_table}};
}

}  // namespace ingot::random_programs::loops
