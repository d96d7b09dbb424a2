// Loops that join a few parts and slice the result again.
#include "random_programs/loops/writer.hpp"

namespace ingot::random_programs::loops {
namespace {

/// Runge-Kutta stages, each of which takes the state apart and joins its derivatives.
void integrate(Writer& w) {
  const int rank = w.g.one_of({1, 2, 2, 2, 3});
  const int axis = w.axis(rank);
  const int64_t parts = w.g.between(2, 4);
  const bool stacks = w.g.chance(60);
  const int64_t width = stacks ? 1 : w.extent(1, 9);
  Integers shape = w.shape(rank - 1, stacks ? 50 : 10);
  shape.insert(shape.begin() + axis, parts * width);
  const Term y = w.state(shape);
  const int64_t stages = w.g.one_of({1, 2, 2, 4});
  w.loop(w.turns(180 / parts / stages), [&](const Count&) {
    const auto piece = [&](const Term& a, int64_t k) {
      return along(a, axis, stacks ? Entry(k) : part(k * width, (k + 1) * width));
    };
    const auto derivative = [&](const Term& a) {
      std::vector<Term> pieces;
      for (int64_t k = 0; k < parts; ++k) {
        const Term next = piece(a, (k + 1) % parts);
        pieces.push_back(w.g.chance(30) ? next : w.formula({next, piece(a, w.g.between(0, k))}));
      }
      return w.let(stacks ? stacked(pieces, axis) : concatenated(pieces, axis));
    };
    // Every stage calls the same function, and so repeats the same choices.
    const Generator choices = w.g;
    std::vector<Term> terms{y};
    for (int64_t stage = 0; stage < stages; ++stage) {
      const Term point = stage == 0 ? y : w.let(y + terms.back());
      w.g = choices;
      terms.push_back(derivative(point));
    }
    // A write to a join must not reach its parts, nor one to a part the join.
    if (w.g.chance(20)) w.add(filling(piece(w.g.one_of(terms), w.g.between(0, parts - 1)), 2));
    w.renew(y, w.formula(terms));
  });
}

/// Slices that lie within one part, end with it, or cross into the next.
void slice_across_parts(Writer& w) {
  const int rank = w.g.one_of({1, 2, 2, 3});
  const int axis = w.axis(rank);
  const Integers shape = w.shape(rank, 120, 3);
  const int64_t n = shape[axis];
  const Term u = w.state(shape);
  const Term v = w.g.chance(50) ? u : w.state(shape);
  w.loop(w.turns(70), [&](const Count& i) {
    const Count halo = w.g.one_of<Count>({1, 1, 2, n, i % 3, w.irregular(i, n + 1)});
    const Term low = along(v, axis, from(n - halo));
    const Term high = along(v, axis, up_to(halo));
    // A part of another dtype is converted by the join.
    const Term last = w.g.chance(20) ? high < 6 : w.g.chance(40) ? w.formula({high}) : high;
    const Term joined = w.let(concatenated({low, u, last}, axis));
    if (w.g.chance(20)) w.add(filling(along(u, axis, i % n), 3));
    const auto window = [&] {
      const Count first = w.g.one_of<Count>({0, halo, halo * 2, i % (halo * 2 + 1)});
      const Term view = along(joined, axis, part(first, first + n));
      return w.g.chance(15) ? flipped(view, w.axis(rank)) : view;
    };
    std::vector<Term> terms{window(), window()};
    if (w.g.chance(30)) terms.push_back(along(joined, axis, part(i % n, i % n + 1)));
    w.renew(u, w.formula(terms));
    if (v.code != u.code) w.renew(v, window());
  });
}

/// A queue that drops its oldest entry and gains a new one.
void shift_history(Writer& w) {
  const int rank = w.g.one_of({1, 2, 2, 3});
  const int axis = w.axis(rank);
  Integers shape = w.shape(rank - 1, 30);
  const int64_t depth = w.extent(1, 8);
  shape.insert(shape.begin() + axis, depth);
  const Term history = w.state(shape);
  w.loop(w.turns(120), [&](const Count& i) {
    const Count lag = w.g.one_of<Count>({0, depth / 2, i % depth});
    const Term newest = w.formula({along(history, axis, up_to(1)), along(history, axis, from(-1)),
                                   along(history, axis, part(lag, lag + 1))});
    w.renew(history, w.g.chance(50)
                         ? concatenated({along(history, axis, from(1)), newest}, axis)
                         : concatenated({newest, along(history, axis, up_to(-1))}, axis));
  });
}

}  // namespace

std::vector<LoopMove> join_moves() {
  return {{"Runge-Kutta stages", 6, false, integrate},
          {"Slices across a join", 5, false, slice_across_parts},
          {"A history", 2, false, shift_history}};
}

}  // namespace ingot::random_programs::loops
