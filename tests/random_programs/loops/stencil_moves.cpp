// Loops that write several parts of a grid on each turn.
#include "random_programs/loops/writer.hpp"

namespace ingot::random_programs::loops {
namespace {

/// The inside of a grid, moved by `offsets`.
Term inside(const Term& u, const Integers& margins, const Integers& offsets) {
  std::vector<Entry> entries;
  for (size_t axis = 0; axis < margins.size(); ++axis) {
    const int64_t stop = offsets[axis] - margins[axis];
    const int64_t start = offsets[axis] + margins[axis];
    entries.push_back(stop == 0 ? from(start) : part(start, stop));
  }
  return subscript(u, entries);
}

std::vector<Term> neighbours(Writer& w, const Term& u, const Integers& margins) {
  const int rank = static_cast<int>(margins.size());
  std::vector<Term> terms;
  for (int axis = 0; axis < rank; ++axis) {
    for (const int64_t side : {-1, 1}) {
      Integers offsets(rank);
      offsets[axis] = side * margins[axis];
      if (const int other = w.axis(rank); other != axis && w.g.chance(20)) {
        offsets[other] = w.g.between(-margins[other], margins[other]);
      }
      if (w.g.chance(85)) terms.push_back(inside(u, margins, offsets));
    }
  }
  if (terms.empty() || w.g.chance(50)) terms.push_back(inside(u, margins, Integers(rank)));
  return terms;
}

/// Later writes cover the corners of earlier ones, and may read them.
void write_boundaries(Writer& w, const Term& u, const Term& old, int rank, const Count& turn) {
  const int percent = w.g.one_of({0, 50, 100, 100});
  const int64_t usual_way = w.g.between(0, 5);
  for (const int64_t axis : w.g.permutation(rank)) {
    for (const bool is_low : {true, false}) {
      if (!w.g.chance(percent)) continue;
      std::vector<Entry> entries(rank, w.g.chance(25) ? part(1, -1) : Entry());
      const bool keeps_axis = w.g.chance(20);
      const auto row = [&](const Term& a, int64_t depth, bool is_near = true) {
        const int64_t at = is_low == is_near ? depth : -1 - depth;
        entries[axis] = !keeps_axis ? Entry(at) : at == -1 ? from(at) : part(at, at + 1);
        return subscript(a, entries);
      };
      const Term edge = row(u, 0);
      switch (w.g.chance(65) ? usual_way : w.g.between(0, 5)) {
        case 0: w.add(filling(edge, w.g.one_of<Count>({0, 1, turn % 5}))); break;
        case 1: w.assign(edge, row(u, 1)); break;
        case 2: w.assign(edge, row(u, w.g.one_of({0, 1, 1}), false)); break;
        case 3: w.store(edge, w.formula({row(u, 1), row(u, 2)})); break;
        case 4: w.store(edge, w.formula({edge, row(old, 1), row(u, 1, false)})); break;
        default: w.assign(edge, rank > 1 ? flipped(row(u, 1), 0) : row(old, 1));
      }
    }
  }
}

void step_stencil(Writer& w) {
  enum class Into : uint8_t { itself, other_and_swap, other_and_back, copy, each_other, rolled };
  const int rank = w.g.one_of({1, 2, 2, 2, 3});
  Integers margins(rank);
  for (int64_t& margin : margins) margin = w.g.one_of({1, 1, 1, 1, 1, 2, 0});
  Integers shape = w.shape(rank, 300, 3);
  for (int axis = 0; axis < rank; ++axis) shape[axis] = std::max(shape[axis], 2 * margins[axis]);
  const Into into = w.g.chance(20) ? Into::itself : static_cast<Into>(w.g.between(0, 5));
  const Term u = w.state(shape);
  const bool has_two = into != Into::itself && into != Into::copy && into != Into::rolled;
  const Term v = has_two ? w.state(shape) : w.constant(shape);
  const auto centre = [&](const Term& a) { return inside(a, margins, Integers(rank)); };
  w.loop(w.turns(rank == 1 ? 90 : 45), [&](const Count& i) {
    const auto step = [&](const Term& target, const Term& source) {
      std::vector<Term> terms = neighbours(w, source, margins);
      if (w.g.chance(35)) terms.push_back(centre(v));
      w.store(centre(target), w.formula(terms));
      write_boundaries(w, target, source, rank, i);
    };
    switch (into) {
      case Into::itself: step(u, u); break;
      case Into::other_and_swap:
        step(v, u);
        w.add(swapping(u, v));
        break;
      case Into::other_and_back:
        step(v, u);
        w.g.chance(50) ? w.assign(u, v) : w.assign(centre(u), centre(v));
        break;
      case Into::copy: step(u, w.let(copied(u))); break;
      case Into::each_other:
        step(v, u);
        step(u, v);
        break;
      case Into::rolled: {
        std::vector<Term> terms{u};
        for (int axis = 0; axis < rank; ++axis) {
          terms.push_back(rolled(u, w.g.one_of<Count>({1, 1, 2, i % 3}), axis));
          if (w.g.chance(70)) terms.push_back(rolled(u, -1, axis));
        }
        w.renew(u, w.formula(terms));
        write_boundaries(w, u, v, rank, i);
      }
    }
  });
}

/// Red and black points in turn, whose writes interleave and never meet.
void relax_by_colour(Writer& w) {
  const int rank = w.g.one_of({1, 2, 2});
  const int axis = w.axis(rank);
  Integers shape = w.shape(rank, 200, 4);
  shape[axis] -= shape[axis] % 2;
  const Term u = w.state(shape);
  w.loop(w.turns(60), [&](const Count& i) {
    const auto every_other = [&](const Count& first) {
      return along(u, axis, part(first, first + (shape[axis] - 3), 2));
    };
    const auto relax = [&](const Count& colour) {
      w.store(every_other(colour + 1), w.formula({every_other(colour), every_other(colour + 2)}));
    };
    if (w.g.chance(50)) {
      w.plain_loop(2, relax);
    } else {
      relax(i % 2);
    }
    write_boundaries(w, u, u, rank, i);
  });
}

/// As in a lattice Boltzmann step. The planes may cover the array, miss one, or repeat one.
void assign_planes(Writer& w) {
  const int rank = w.g.one_of({1, 2, 2, 3, 3});
  const int axis = w.axis(rank);
  Integers shape = w.shape(rank - 1, 60);
  const int planes = w.g.one_of({2, 3, 3, 4, 5, 9});
  shape.insert(shape.begin() + axis, planes);
  const Term f = w.state(shape);
  const Term other = w.g.chance(50) ? f : w.state(shape);
  w.loop(w.turns(180 / planes), [&](const Count& i) {
    const Term target = other.code != f.code && w.g.chance(30) ? w.let(f * 0) : other;
    const bool shares = w.g.chance(40);
    const Term common = shares ? w.let(folded(Reduction::max, f, axis)) : f;
    const auto write_plane = [&](const Count& k) {
      const Term own = along(f, axis, k);
      std::vector<Term> terms{rank > 1 && w.g.chance(50) ? rolled(own, k - 1, w.axis(rank - 1))
                                                         : own};
      if (w.g.chance(50))
        terms.push_back(along(f, axis, (k + w.g.between(1, planes - 1)) % planes));
      if (w.g.chance(20)) terms.push_back(along(target, axis, (k + planes - 1) % planes));
      if (shares) terms.push_back(common);
      w.store(along(target, axis, k), w.g.chance(15) ? terms.front() : w.formula(terms));
    };
    if (planes > 4 || w.g.chance(30)) {
      w.plain_loop(w.g.one_of<Count>({planes, planes, planes - 1, planes - i % 2}), write_plane);
    } else {
      Integers order = w.g.permutation(planes);
      if (w.g.chance(20)) order.pop_back();
      if (w.g.chance(20)) order.back() = order.front();
      for (const int64_t k : order) write_plane(k);
    }
    if (target.code != f.code) w.add(swapping(f, target));
  });
}

}  // namespace

std::vector<LoopMove> stencil_moves() {
  return {{"A stencil", 16, false, step_stencil},
          {"Red and black points", 2, false, relax_by_colour},
          {"Planes", 7, false, assign_planes}};
}

}  // namespace ingot::random_programs::loops
