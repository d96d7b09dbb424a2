#include "ops/linalg/unrolled.hpp"

#include "core/dtype.hpp"
#include "ingot/copies.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/views.hpp"
#include "ops/elementwise/complex_parts.hpp"
#include "ops/linalg/matrices.hpp"
#include "record/primitives.hpp"

namespace ingot::ops {
namespace {

/// What LAPACK compares pivots by.
Array pivot_size(const Array& x) {
  return is_complex(x.dtype()) ? abs(real(x)) + abs(imag(x)) : abs(x);
}

void swap_where(const Array& condition, Array& first, Array& second) {
  const Array old = first;
  first = where(condition, second, old);
  second = where(condition, old, second);
}

/// For each row below `step`, whether it is the first with the greatest entry in that column.
EntryRow choose_pivot(const Entries& a, size_t step) {
  EntryRow is_pivot(a.size());
  Array greatest = pivot_size(a[step][step]);
  for (size_t row = step + 1; row < a.size(); ++row) {
    const Array size = pivot_size(a[row][step]);
    is_pivot[row] = size > greatest;
    greatest = where(is_pivot[row], size, greatest);
  }
  Array is_taken = false;
  for (size_t row = a.size() - 1; row > step; --row) {
    const Array leads = is_pivot[row];
    is_pivot[row] = leads & !is_taken;
    is_taken = is_taken | leads;
  }
  return is_pivot;
}

/// Jacobi's rotation in the plane of `p` and `q`, which clears their entry of `a`. That is whole,
/// with a real diagonal.
void rotate(Entries& a, Entries& vectors, size_t p, size_t q) {
  // It keeps 0 / 0 and squares that underflow out of the tangent.
  const double tiny = finfo(a[p][q].dtype()).smallest_normal;
  const Array off = a[p][q];
  const Array off_squared =
      is_complex(off.dtype()) ? square(real(off)) + square(imag(off)) : square(off);
  const Array half_gap = 0.5 * (a[q][q] - a[p][p]);
  // The tangent over `off`.
  const Array ratio =
      1 / (half_gap + copysign(sqrt(square(half_gap) + off_squared + tiny), half_gap));
  const Array shift = off_squared * ratio;
  const Array cosine = 1 / sqrt(1 + shift * ratio);
  const Array sine = off * (ratio * cosine);
  const auto rotate_row = [&](EntryRow& row) {
    const Array old = row[p];
    row[p] = cosine * old - conjugate(sine) * row[q];
    row[q] = sine * old + cosine * row[q];
  };

  a[p][p] = a[p][p] - shift;
  a[q][q] = a[q][q] + shift;
  a[p][q] = a[q][p] = zeros_on(off, {}, off.dtype());
  for (size_t other = 0; other < a.size(); ++other) {
    rotate_row(vectors[other]);
    if (other == p || other == q) continue;
    rotate_row(a[other]);
    a[p][other] = conjugate(a[other][p]);
    a[q][other] = conjugate(a[other][q]);
  }
}

}  // namespace

Entries entries_of(const Array& matrices) {
  Entries entries(matrices.shape(-2));
  for (size_t row = 0; row < entries.size(); ++row) {
    for (int64_t column = 0; column < matrices.shape(-1); ++column) {
      entries[row].push_back(matrices(ellipsis, row, slice(column, column + 1)));
    }
  }
  return entries;
}

Entries right_side_entries(const Array& matrices) {
  constexpr int64_t most_entries = 12;
  if (matrices.shape(-2) * matrices.shape(-1) <= most_entries) return entries_of(matrices);
  Entries entries;
  for (int64_t row = 0; row < matrices.shape(-2); ++row)
    entries.push_back({matrices(ellipsis, row, _)});
  return entries;
}

Array assembled(const EntryRow& entries, const Shape& batch, Dtype dtype) {
  EntryRow parts;
  for (const Array& entry : entries) {
    const int64_t width = entry.ndim() == 0 ? 1 : entry.shape(-1);
    parts.push_back(record::copy("linalg", entry, batched(batch, {width}), dtype));
  }
  return concatenate(parts, -1);
}

Array assembled(const Entries& entries, const Shape& batch, Dtype dtype) {
  EntryRow rows;
  for (const EntryRow& row : entries) rows.push_back(assembled(row, batch, dtype));
  return concatenate(rows, -1).reshape(batched(batch, {entries.size(), -1}));
}

EntryRow diagonal_of(const Entries& a) {
  EntryRow diagonal;
  for (size_t index = 0; index < a.size(); ++index) diagonal.push_back(a[index][index]);
  return diagonal;
}

Array factor_lu(Entries& a, Entries& passengers) {
  Array is_odd = false;
  for (size_t step = 0; step + 1 < a.size(); ++step) {
    const EntryRow is_pivot = choose_pivot(a, step);
    for (size_t row = step + 1; row < a.size(); ++row) {
      is_odd = is_odd ^ is_pivot[row];
      for (Entries* swapped : {&a, &passengers}) {
        for (size_t column = 0; column < (*swapped)[row].size(); ++column) {
          swap_where(is_pivot[row], (*swapped)[step][column], (*swapped)[row][column]);
        }
      }
    }
    // Under a pivot of zero there are only zeros, or NaN.
    const Array divisor = where(a[step][step] == 0, 1, a[step][step]);
    for (size_t row = step + 1; row < a.size(); ++row) {
      a[row][step] = a[row][step] / divisor;
      for (size_t column = step + 1; column < a.size(); ++column) {
        a[row][column] = a[row][column] - a[row][step] * a[step][column];
      }
    }
  }
  return is_odd;
}

void substitute(const Entries& a, Entries& b, bool is_lower, bool has_unit_diagonal) {
  const auto in_turn = [&](size_t turn) { return is_lower ? turn : a.size() - 1 - turn; };
  for (size_t turn = 0; turn < a.size(); ++turn) {
    const size_t row = in_turn(turn);
    for (size_t column = 0; column < b[row].size(); ++column) {
      Array& x = b[row][column];
      for (size_t earlier = 0; earlier < turn; ++earlier) {
        x = x - a[row][in_turn(earlier)] * b[in_turn(earlier)][column];
      }
      if (!has_unit_diagonal) x = x / a[row][row];
    }
  }
}

void factor_cholesky(Entries& a) {
  for (size_t column = 0; column < a.size(); ++column) {
    for (size_t row = column; row < a.size(); ++row) {
      Array rest = a[row][column];
      for (size_t earlier = 0; earlier < column; ++earlier) {
        rest = rest - a[row][earlier] * conjugate(a[column][earlier]);
      }
      a[column][row] = zeros_on(rest, {}, rest.dtype());
      a[row][column] = row == column ? sqrt(real(rest)) : rest / a[column][column];
    }
  }
}

EntryRow diagonalise(Entries& a) {
  const size_t side = a.size();
  const Dtype dtype = a[0][0].dtype();
  Entries vectors(side, EntryRow(side));
  for (size_t row = 0; row < side; ++row) {
    for (size_t column = 0; column < side; ++column) {
      vectors[row][column] = record::copy("linalg", row == column, {}, dtype, a[0][0].device());
      if (column > row) a[row][column] = conjugate(a[column][row]);
    }
    a[row][row] = real(a[row][row]);
  }
  // Each sweep at least doubles the digits. A single rotation is exact.
  const int sweeps = side < 3 ? 1 : real_dtype(dtype) == float32 ? 4 : 5;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (size_t p = 0; p < side; ++p) {
      for (size_t q = p + 1; q < side; ++q) rotate(a, vectors, p, q);
    }
  }

  EntryRow values = diagonal_of(a);
  for (size_t end = side; end > 1; --end) {
    for (size_t index = 1; index < end; ++index) {
      const Array falls = values[index] < values[index - 1];
      swap_where(falls, values[index - 1], values[index]);
      for (EntryRow& row : vectors) swap_where(falls, row[index - 1], row[index]);
    }
  }
  a = std::move(vectors);
  return values;
}

}  // namespace ingot::ops
