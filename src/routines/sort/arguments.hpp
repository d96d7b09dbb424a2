// The arguments of a sort. nvcc compiles this file too.
#pragma once

#include <cstdint>

namespace ingot::routines {

/// The order of a real dtype, as facts about its bits. So sorts are compiled for each width alone.
struct Ranking {
  int bytes;
  /// The sign bit; 0 if there is none.
  uint64_t sign;
  /// The bits of infinity; 0 unless it is a float.
  uint64_t infinity;

  constexpr bool is_floating() const { return infinity != 0; }

  /// An unsigned number as wide as the element, which orders it. The two zeros share a rank, and
  /// all NaNs share the highest.
  template <class Word>
  constexpr Word rank(Word bits) const {
    const auto middle = static_cast<Word>(sign);
    if (!is_floating()) return bits ^ middle;
    const Word magnitude = bits & (middle - 1);
    // All ones for a negative number. A branch on the sign would often be mispredicted.
    const Word flip = Word{0} - (bits != magnitude);
    const Word number = middle + ((magnitude ^ flip) - flip);
    return magnitude > static_cast<Word>(infinity) ? middle | (middle - 1) : number;
  }
};

/// A stable sort of each row. `in` and `out` do not overlap.
struct SortArguments {
  const void* in;
  void* out;
  int64_t rows;
  int64_t length;
  Ranking ranking;
  /// `out` gets the int64 position that each element had in its row, rather than the element.
  bool gives_positions;
};

}  // namespace ingot::routines
