// Loops whose slices grow, shrink or move, down to one element and to none.
#include "random_programs/loops/writer.hpp"

namespace ingot::random_programs::loops {
namespace {

Term any_product(Writer& w, const Term& a, const Term& b) {
  return product_of(a, b, w.g.chance(50));
}

/// By rows or by columns, forwards or backwards, for one right side or several.
void solve_triangle(Writer& w) {
  const int64_t n = w.turns(70);
  const bool is_vector = w.g.chance(70);
  const Term a = w.constant({n, n});
  const Term x = w.state(is_vector ? Integers{n} : Integers{n, w.extent(1, 5)});
  const bool is_backwards = w.g.chance(50);
  w.loop(n, [&](const Count& i) {
    const Count k = is_backwards ? n - 1 - i : i;
    const Entry done = is_backwards ? from(k + 1) : up_to(k);
    const Entry rest = is_backwards ? up_to(k) : from(k + 1);
    if (w.g.chance(60)) {
      const Term total = is_vector && w.g.chance(35) ? folded(Reduction::sum, a(k, done) * x(done))
                                                     : any_product(w, a(k, done), x(done));
      return w.assign(x(k), w.bounded(x(k) - total));
    }
    w.assign(x(k), w.formula({x(k), a(k, k)}));
    w.add(writing(x(rest), Write::subtract,
                  is_vector ? a(rest, k) * x(k) : w.bounded(outer_of(a(rest, k), x(k)))));
  });
}

/// LU, whose pivot is read on the host, stays on the device, or is known beforehand.
void eliminate(Writer& w) {
  const int64_t n = w.turns(30);
  const Term a = w.state({n, n + w.g.one_of({0, 0, 1, 3})});
  w.loop(n, [&](const Count& k) {
    const Term best = folded(Reduction::argmax, unary(Unary::absolute, a(from(k), k)));
    const int64_t way = w.g.between(0, 3);
    if (way == 0) {
      const Term rows = w.let(stacked({best * 0, best}, 0) + k);
      w.assign(a(rows), a(flipped(rows, 0)));
    } else if (way < 3) {
      const Count pivot = k + (way == 1 ? w.let_count(best) : w.irregular(k, n - k));
      const Term row = w.let(copied(a(k)));
      w.assign(a(k), a(pivot));
      w.assign(a(pivot), row);
    }
    const Entry rest = from(k + 1);
    w.assign(a(rest, k), w.formula({a(rest, k), a(k, k)}));
    const Term change = outer_of(a(rest, k), a(k, rest));
    w.type.is_integer() ? w.add(writing(a(rest, rest), Write::subtract, change))
                        : w.assign(a(rest, rest), w.bounded(a(rest, rest) - change));
  });
}

/// Attention over a cache that gains a row each turn, by a write or by a join.
void decode(Writer& w) {
  const int64_t turns = w.turns(60);
  const int64_t width = w.extent(1, 17);
  const bool joins = w.g.chance(30);
  const Term cache = joins ? w.changing_state({1, width}) : w.state({turns, width});
  const Term q = w.state({width});
  const Term c = w.constant({width});
  w.loop(turns, [&](const Count& t) {
    const Term key = w.formula({q, c});
    joins ? w.add(rebinding(cache, concatenated({cache, stacked({key}, 0)}, 0)))
          : w.assign(cache(t), key);
    const Count first = w.g.one_of<Count>({0, 0, t / 2, t - t % 8});
    const Term keys = joins ? cache : w.let(cache(part(first, t + 1)));
    const Term scores = w.let(w.bounded(any_product(w, keys, q)));
    const Term weights = w.g.chance(60) ? scores - folded(Reduction::max, scores) : scores;
    w.renew(q, w.bounded(q + any_product(w, weights, keys)));
  });
}

/// A binomial tree: each turn has one element fewer.
void fold_tree(Writer& w) {
  const int64_t turns = w.turns(130);
  const int64_t n = turns + w.g.one_of({0, 1, 1, 5});
  const int rank = w.g.one_of({1, 1, 2});
  const int axis = w.axis(rank);
  Integers shape = w.shape(rank, 16);
  shape[axis] = n;
  const bool is_in_place = w.g.chance(50);
  const Term v = is_in_place ? w.state(shape) : w.changing_state(shape);
  const Term price = w.state(shape);
  w.loop(turns, [&](const Count& i) {
    const Count left = n - 1 - i;
    const Term low = along(v, axis, up_to(is_in_place ? left : Count(-1)));
    const Term high = along(v, axis, is_in_place ? part(1, left + 1) : from(1));
    std::vector<Term> terms{low, high};
    if (w.g.chance(50)) terms.push_back(along(price, axis, w.g.one_of({up_to(left), from(i + 1)})));
    is_in_place ? w.store(low, w.formula(terms)) : w.add(rebinding(v, w.formula(terms)));
    // The last turn may leave nothing of the tree itself.
    if (!is_in_place && n == turns) {
      w.store(along(price, axis, up_to(left)), v);
    }
  });
}

/// Durbin's recursion: `y(:k) += alpha * flip(y(:k))`.
void reflect(Writer& w) {
  const int64_t n = w.turns(90);
  const Term y = w.state({n});
  const Term r = w.constant({n});
  const Term alpha = w.state({});
  w.loop(n, [&](const Count& k) {
    const Term head = w.g.chance(30) ? w.let(y(up_to(k))) : y(up_to(k));
    w.add(
        rebinding(alpha, w.bounded(r(k) + alpha + any_product(w, flipped(r(up_to(k)), 0), head))));
    const Term mirrored = w.g.chance(60) ? flipped(head, 0) * alpha : flipped(head, 0);
    w.type.is_integer() ? w.add(writing(head, Write::add, mirrored))
                        : w.assign(head, w.bounded(head + mirrored));
    w.assign(y(k), alpha);
  });
}

/// Windows of one array whose overlap, alignment and size class change from turn to turn.
void move_windows(Writer& w) {
  const int rank = w.g.one_of({1, 1, 2, 2, 3});
  const int axis = w.axis(rank);
  const int64_t turns = w.turns(90);
  Integers shape = w.shape(rank, rank * rank * 3);
  const int64_t n = shape[axis] =
      rank == 1 && w.g.chance(30) ? w.extent(1030, 1300) : w.extent(4, 80);
  const Term x = w.state(shape);
  const Term y = w.state(shape);
  const Term totals = w.state({turns});
  w.loop(turns, [&](const Count& i) {
    const Count grown = i * n / (turns - 1);
    const Count length = w.g.one_of<Count>(
        {grown, n - grown, w.extent(1, n), w.extent(1, n / 2), w.irregular(i, n + 1), i % 3});
    const Count room = n - length;
    const auto window = [&](const Term& a) {
      const Count first =
          w.g.one_of<Count>({0, room, room / 2, i % (room + 1), w.irregular(i, room + 1)});
      return along(a, axis, part(first, first + length));
    };
    for (int64_t left = w.g.between(1, 2); left > 0; --left) {
      const Term target = window(x);
      const Term source = window(w.g.chance(65) ? x : y);
      switch (w.g.between(0, 6)) {
        case 0:
          w.assign(target, source);
          w.store(window(x), w.formula({window(y)}));
          break;
        case 1: w.store(target, w.formula({flipped(source, axis), target})); break;
        case 2: w.store(target, w.bounded(scanned(source, axis) + window(y))); break;
        case 3:
          w.store(along(x, axis, i % n), w.bounded(folded(Reduction::sum, source, axis) + 1));
          break;
        case 4:
          w.assign(totals(i), w.bounded(folded(Reduction::sum, source * window(y))));
          w.store(target, w.formula({target, totals(i)}));
          break;
        case 5:
          // An extent of 1 broadcasts, where on other turns the extents are equal.
          w.store(target,
                  w.formula({target, along(y, axis, up_to(length - (length - 1) * (i % 2)))}));
          break;
        default: w.store(target, w.formula({source, window(y)}));
      }
    }
    if (w.g.chance(25)) w.add(swapping(x, y));
  });
}

}  // namespace

std::vector<LoopMove> slice_moves() {
  return {{"A triangular solve", 4, true, solve_triangle},
          {"LU", 4, true, eliminate},
          {"A key cache", 4, true, decode},
          {"A binomial tree", 4, false, fold_tree},
          {"Durbin's recursion", 3, true, reflect},
          {"Windows", 10, true, move_windows}};
}

}  // namespace ingot::random_programs::loops
