// Loops that read and write under masks, whose counts change and may be zero.
#include "random_programs/loops/writer.hpp"

namespace ingot::random_programs::loops {
namespace {

/// Writes the body of such a loop.
struct MaskedBody {
  Writer& w;
  Count turn;
  Term z;
  Term c;
  Term totals;
  /// The masks cover the axes from this one on, or only this one if `is_one_axis`.
  int first_axis;
  bool is_one_axis;
  int rank;

  Term under(const Term& a, const Term& mask) const { return along(a, first_axis, mask); }

  /// Some choose nothing or everything on some turns.
  Term new_mask() const {
    std::vector<Entry> line(rank, 0);
    line[first_axis] = Entry();
    const Term source = w.g.chance(75) ? z : c;
    const Count limit = w.g.one_of<Count>({1, 3, 6, turn % 8, w.irregular(turn, 8)});
    return (is_one_axis ? subscript(source, line) : source) % 7 < limit;
  }

  void update(const Term& m) const {
    const Term place = under(z, m);
    switch (w.g.between(0, 5)) {
      case 0: w.add(writing(place, Write::add, w.formula({under(c, m)}))); break;
      case 1: w.add(filling(place, turn % 11)); break;
      // Another mask with the same count pairs other elements.
      case 2: w.store(place, w.formula({place, under(w.g.one_of({z, c}), rolled(m, 1, 0))})); break;
      case 3:
        w.store(place, w.formula({place, w.bounded(folded(Reduction::sum, under(c, m)))}));
        break;
      default: w.store(place, w.formula({place, under(c, m)}));
    }
  }

  void summarise(const Term& selection) const {
    const Term slot = totals(turn);
    const Term terms = w.g.chance(40) ? w.formula({selection}) : selection;
    switch (w.g.between(0, 4)) {
      case 0: w.store(slot, w.bounded(cast(coarse_mean(terms % 7), w.type))); break;
      case 1: w.assign(slot, folded(Reduction::any, terms < 2)); break;
      case 2: {
        // Of no elements it throws at the call, and the write does not happen.
        const Term extreme = folded(w.g.one_of({Reduction::min, Reduction::max}), terms);
        w.add(attempt_of("ValueError", {writing(slot, Write::assign, extreme)}));
        break;
      }
      default: w.store(slot, w.bounded(folded(Reduction::sum, terms)));
    }
  }

  /// The selection keeps the values and the mask of the moment when it was made.
  void select_and_use_later(const Term& m) const {
    const Term selection = w.let(under(z, m));
    const int64_t between = w.g.between(0, 4);
    if (between == 0) w.store(z, w.formula({z, c}));
    if (between == 1) w.add(filling(z(turn % 2 - 1), 5));
    if (between == 2 && m.is_name) w.assign(m, flipped(m, 0));
    if (between == 3) w.add(writing(selection, Write::add, under(c, m)));
    switch (w.g.between(0, 4)) {
      case 0: summarise(selection); break;
      case 1: w.add(branch_of(equals(turn % 5, 4), {reading(selection)})); break;
      case 2:
        // The order of the elements shows, so these need compaction.
        w.add(attempt_of("ShapeError",
                         {writing(under(c, m), Write::assign, flipped(selection, first_axis))}));
        break;
      default:
        // A mask that is computed again may have another count by now.
        w.add(attempt_of("ShapeError",
                         w.block_of([&] { w.store(under(z, m), w.formula({selection})); })));
    }
  }

  /// It throws unless the counts are equal or the source's is 1.
  void mix_masks(const Term& m) const {
    const Term other = new_mask();
    const Term value = w.g.chance(50) ? under(c, other) : under(z, m) + under(c, other);
    w.add(attempt_of("ShapeError", {writing(under(z, m), Write::assign, w.bounded(value))}));
  }
};

void work_under_masks(Writer& w) {
  const int rank = w.g.one_of({1, 1, 2, 2, 3});
  const Integers shape = w.shape(rank, w.g.one_of({6, 100, 100}));
  const int64_t turns = w.turns(50);
  const Term z = w.state(shape);
  const Term c = w.state(shape);
  const Term totals = w.state({turns});
  const bool is_one_axis = rank > 1 && w.g.chance(25);
  const int first_axis = is_one_axis ? w.axis(rank) : 0;
  w.loop(turns, [&](const Count& i) {
    const MaskedBody body{w, i, z, c, totals, first_axis, is_one_axis, rank};
    const Term m = w.g.chance(80) ? w.let(body.new_mask()) : body.new_mask();
    body.update(m);
    for (int64_t left = w.g.between(1, 2); left > 0; --left) {
      const Term mask = w.g.chance(70) ? m : unary(Unary::invert, m);
      const int64_t way = w.g.between(0, 9);
      if (way < 2) {
        body.update(mask);
      } else if (way < 6) {
        body.summarise(body.under(z, mask));
      } else if (way < 9) {
        body.select_and_use_later(mask);
      } else {
        body.mix_masks(mask);
      }
    }
    // Otherwise the same elements would soon be chosen on every turn.
    if (w.g.chance(50)) w.renew(z, w.formula({z, c}));
  });
}

/// Mandelbrot's set: the mask is carried, and loses elements until it may have none.
void iterate_until_escape(Writer& w) {
  const Integers shape = w.shape(w.g.one_of({1, 2, 2}), 200);
  const Term z = w.state(shape);
  const Term c = w.constant(shape);
  const Term counts = w.state(shape);
  const Term alive = w.let(c < 100);
  w.loop(w.turns(70), [&](const Count& i) {
    w.assign(z(alive), w.formula({z(alive), c(alive)}));
    w.g.chance(50) ? w.add(filling(counts(alive), i))
                   : w.add(writing(counts(alive), Write::add, c(alive)));
    const auto stays = [](const Term& a) { return a % 13 < 12; };
    switch (w.g.between(0, 2)) {
      case 0: w.assign(alive(alive), stays(z(alive))); break;
      case 1: w.add(filling(alive(unary(Unary::invert, stays(z))), 0)); break;
      default: w.add(rebinding(alive, binary(Binary::bit_and, alive, stays(z))));
    }
  });
  w.add(reading(z(alive)));
}

}  // namespace

std::vector<LoopMove> mask_moves() {
  return {{"Masks", 14, true, work_under_masks}, {"Escape times", 4, true, iterate_until_escape}};
}

}  // namespace ingot::random_programs::loops
