// What one cell of a table holds.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ingot/dtype.hpp"

namespace ingot::files::table {

/// How a file spells numbers. Thousands may be grouped by the other of point and comma, by an
/// apostrophe, or by a space that does not break.
struct Notation {
  char decimal = '.';
  /// Whether an ordinary space groups thousands too.
  bool has_spaces = false;
};

enum class CellKind : uint8_t {
  empty,
  /// A word for NaN, such as N/A.
  missing,
  /// With either decimal mark.
  number,
  /// More like a spoilt number than like a name: "12 kg", "$5", "#DIV/0!", "?".
  doubtful,
  word,
};

bool is_missing(std::string_view cell, std::span<const std::string> further_words);

/// Such as #DIV/0!.
bool is_spreadsheet_error(std::string_view cell);
/// What a spreadsheet shows in a column that is too narrow.
bool is_hashes(std::string_view cell);
bool has_letter(std::string_view text);
/// Such as ---.
bool is_rule(std::string_view word);
/// Whether people write this word in place of a number, as T for a trace of rain, or "..".
bool is_placeholder(std::string_view word);
/// Whether a word is made of common units, is a sign such as %, or is in square brackets.
bool is_unit(std::string_view word);

/// Real or complex.
bool is_number(std::string_view cell, Notation notation);

CellKind classify(std::string_view cell, bool has_spaces, std::span<const std::string> missing);

enum class Outcome : uint8_t { stored, not_a_number, does_not_fit };

/// Stores the cell's number as one `element` of `dtype`. Integers must be exact; floats round.
Outcome parse_number(std::string_view cell, Notation notation, Dtype dtype, void* element);

}  // namespace ingot::files::table
