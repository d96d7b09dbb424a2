#include "io/table/cells.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "core/convert.hpp"
#include "core/dtype.hpp"

namespace ingot::files::table {
namespace {

constexpr std::string_view minus_sign = "\u2212";
/// Apostrophes, and spaces that do not break or are thin. The last is Latin-1's.
constexpr std::array<std::string_view, 6> group_marks{"'",      "\u2019", "\u00a0",
                                                      "\u202f", "\u2009", "\xa0"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Of any script, by its first byte in UTF-8. Signs such as £ and € start with 0xc2 and 0xe2.
bool is_letter(char c) {
  const auto byte = static_cast<uint8_t>(lower_case(c));
  return (byte >= 'a' && byte <= 'z') || (byte > 0xc2 && byte < 0xef && byte != 0xe2);
}

bool starts_with_letter(std::string_view text) { return !text.empty() && is_letter(text[0]); }

/// Whether `word` is in a list that spaces separate, in any case.
bool is_listed(std::string_view word, std::string_view list) {
  for (size_t start = 0, end = 0; end != list.npos; start = end + 1) {
    end = list.find(' ', start);
    const std::string_view entry = list.substr(start, end - start);
    const auto match = [](char a, char b) { return lower_case(a) == lower_case(b); };
    if (std::equal(word.begin(), word.end(), entry.begin(), entry.end(), match)) return true;
  }
  return false;
}

/// Symbols keep their case, since n/s is not newtons a second. Names may be plural.
bool is_listed_unit(std::string_view letters) {
  constexpr std::string_view symbols =
      " m s h g t l L K C F V A W J N T M \xce ";  // The last starts μ and Ω.
  constexpr std::string_view names =
      "km cm mm um nm in ft mi ms us ns sec min hr yr kg mg ug lb oz mol mmol ml dl degC degF deg "
      "rad mV kV mA kW MW kWh MWh kJ kcal eV keV MeV GeV kN Pa hPa kPa MPa GPa bar mbar atm psi "
      "mmHg Hz kHz MHz GHz dB dBm ppm ppb rpm bpm mph px kB MB GB USD EUR GBP count percent "
      "meter metre kilometer kilometre centimeter centimetre millimeter millimetre inch inches "
      "foot feet mile liter litre gram kilogram ton tonne pound second minute hour day week month "
      "year degree radian celsius fahrenheit kelvin volt amp ampere ohm watt joule newton pascal "
      "hertz tesla dollar euro";
  const bool is_plural = letters.size() > 3 && lower_case(letters.back()) == 's';
  return (letters.size() <= 3 && symbols.find(" " + std::string(letters) + " ") != symbols.npos) ||
         is_listed(letters, names) ||
         (is_plural && is_listed(letters.substr(0, letters.size() - 1), names));
}

/// Rewrites a real number as C++ spells it.
class Respeller {
 public:
  Respeller(std::string_view text, Notation notation) : rest_(text), notation_(notation) {}

  /// Nothing if the text is not a number.
  std::optional<std::string> respell() && {
    take_sign();
    if (starts_with_letter(rest_) && is_listed(rest_, "nan inf infinity"))
      return std::move(plain_.append(rest_));
    if (rest_.ends_with(')') && is_listed(rest_, "nan(ind) nan(snan)")) return "nan";  // MSVC's.
    const bool may_group = !rest_.starts_with('0');
    const size_t whole = take_digits();
    if (may_group && whole >= 1 && whole <= 3 && !take_groups()) return std::nullopt;
    size_t fraction = 0;
    if (accept({&notation_.decimal, 1})) {
      plain_ += '.';
      fraction = take_digits();
      // In "1, 2" and "1 ,2" the comma is a delimiter.
      if (notation_.decimal == ',' && (whole == 0 || fraction == 0)) return std::nullopt;
    }
    if (whole + fraction == 0 ||
        !take_exponent(notation_.decimal == '.' && whole <= 1 && fraction >= 3) || !rest_.empty())
      return std::nullopt;
    return std::move(plain_);
  }

 private:
  bool accept(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void take_sign() {
    if (accept("-") || accept(minus_sign)) {
      plain_ += '-';
    } else {
      accept("+");
    }
  }

  size_t take_digits() {
    const size_t count = std::find_if_not(rest_.begin(), rest_.end(), is_digit) - rest_.begin();
    plain_.append(rest_.data(), count);
    rest_.remove_prefix(count);
    return count;
  }

  /// Any number of groups of three digits, each after the same mark.
  bool take_groups() {
    if (rest_.empty() || rest_[0] == notation_.decimal) return true;
    std::string_view mark = notation_.decimal == '.' ? "," : ".";
    if (notation_.has_spaces && rest_[0] == ' ') mark = " ";
    for (const std::string_view other : group_marks) {
      if (rest_.starts_with(other)) mark = other;
    }
    while (accept(mark)) {
      if (take_digits() != 3) return false;
    }
    return true;
  }

  /// Fortran may write a D, or no letter at all to make room for three digits: 0.314-114.
  bool take_exponent(bool is_normalized) {
    const bool is_bare = is_normalized && rest_.size() == 4 && rest_.find_first_of("+-") == 0;
    if (!is_bare && !accept("e") && !accept("E") && !accept("D") && !accept("d")) return true;
    plain_ += 'e';
    take_sign();
    return take_digits() > 0;
  }

  std::string_view rest_;
  Notation notation_;
  std::string plain_;
};

struct PlainNumber {
  std::string real;
  /// Empty for a real number.
  std::string imaginary;
};

/// As Python or MATLAB writes one: "(1+2j)", "1e-3-2i" or "2j".
std::optional<PlainNumber> respell_complex(std::string_view cell, Notation notation) {
  if (cell.starts_with('(') && cell.ends_with(')')) cell = cell.substr(1, cell.size() - 2);
  if (cell.empty() || !is_listed(cell.substr(cell.size() - 1), "i j")) return std::nullopt;
  cell.remove_suffix(1);
  size_t split = cell.find_last_of("+-");
  if (split != std::string_view::npos && split > 0 && lower_case(cell[split - 1]) == 'e') {
    split = cell.find_last_of("+-", split - 1);
  }
  if (split == std::string_view::npos) split = 0;
  auto real = Respeller(split == 0 ? "0" : cell.substr(0, split), notation).respell();
  auto imaginary = Respeller(cell.substr(split), notation).respell();
  if (!real || !imaginary) return std::nullopt;
  return PlainNumber{std::move(*real), std::move(*imaginary)};
}

std::optional<PlainNumber> respell(std::string_view cell, Notation notation) {
  if (auto real = Respeller(cell, notation).respell()) return PlainNumber{std::move(*real), {}};
  return respell_complex(cell, notation);
}

/// The power of ten at which a digit of a real number stands. A huge exponent saturates.
double place_of(const std::string& plain, size_t digit) {
  const size_t end = std::min(plain.find('e'), plain.size());
  const size_t point = std::min(plain.find('.'), end);
  const int64_t exponent = end < plain.size() ? std::strtoll(&plain[end + 1], nullptr, 10) : 0;
  const auto places = static_cast<int64_t>(point - digit) - (digit < point ? 1 : 0);
  return static_cast<double>(exponent) + static_cast<double>(places);
}

template <class Float>
bool parse_float(const std::string& plain, Dtype dtype, void* element) {
  Float value = 0;
  if (std::from_chars(plain.data(), plain.data() + plain.size(), value).ec != std::errc()) {
    // Out of range: too large is an error, and too small rounds to zero.
    if (place_of(plain, plain.find_first_of("123456789")) >= 0) return false;
    value = plain.starts_with('-') ? -Float{0} : Float{0};
  }
  convert(&value, dtype_of<Float>(), element, dtype, 1);
  if (!is_half(dtype)) return true;
  Float rounded = 0;
  convert(element, dtype, &rounded, dtype_of<Float>(), 1);
  return std::isinf(rounded) == std::isinf(value);
}

/// By its digits, since even a long double rounds a small fraction away.
bool has_fraction(const std::string& plain) {
  const size_t last = plain.find_last_of("123456789", plain.find('e'));
  return last != std::string::npos && place_of(plain, last) < 0;
}

bool parse_integer(const std::string& plain, Dtype dtype, void* element) {
  int64_t small = 0;
  const char* end = plain.data() + plain.size();
  const auto [stop, error] = std::from_chars(plain.data(), end, small);
  long double value = small;  // It holds every 64-bit integer, signed or not.
  if (error != std::errc() || stop != end) {
    if (has_fraction(plain) || std::from_chars(plain.data(), end, value).ec != std::errc()) {
      return false;
    }
  }

  const int bits = dtype == bool_ ? 1 : 8 * info(dtype).bytes - (is_signed(dtype) ? 1 : 0);
  const long double limit = std::ldexp(1.0L, bits);
  if (std::isnan(value) || value >= limit || value < (is_signed(dtype) ? -limit : 0)) {
    return false;
  }
  const uint64_t wrapped = value < 0 ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
  convert(&wrapped, uint64, element, dtype, 1);
  return true;
}

bool parse_real(const std::string& plain, Dtype dtype, void* element) {
  if (dtype == float32) return parse_float<float>(plain, dtype, element);
  return (is_floating(dtype) ? parse_float<double> : parse_integer)(plain, dtype, element);
}

/// Most cells need no respelling.
bool parse_plain_double(std::string_view cell, void* element) {
  if (cell.empty() || !is_digit(cell.back())) return false;
  double value = 0;
  const auto [stop, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  std::memcpy(element, &value, sizeof(value));
  return error == std::errc() && stop == cell.data() + cell.size();
}

}  // namespace

bool is_missing(std::string_view cell, std::span<const std::string> further_words) {
  return cell.empty() ||
         (!is_digit(cell.back()) && is_listed(cell, "NA N/A #N/A <NA> null None")) ||
         std::find(further_words.begin(), further_words.end(), cell) != further_words.end();
}

bool is_spreadsheet_error(std::string_view cell) {
  if (cell.size() < 3 || cell[0] != '#') return false;
  // Each language has its own words, most of them like #VALUE!, #WERT! and #NAME?.
  const bool is_shouted = cell.find_first_of(" abcdefghijklmnopqrstuvwxyz") == cell.npos &&
                          (cell.ends_with('!') || cell.ends_with('?'));
  return (is_shouted && !is_listed(cell, "#NOTE! #TODO! #FIXME! #WARNING! #IMPORTANT!")) ||
         is_listed(cell,
                   "#N/A #NV #N/D #N/B #I/T #Н/Д #Δ/Υ #YOK #HIÁNYZIK #NENÍ_K_DISPOZICI "
                   "#Error #Deleted #Div/0! #Name? #Num! #Size! #Type!");
}

bool has_letter(std::string_view text) { return std::any_of(text.begin(), text.end(), is_letter); }

bool is_hashes(std::string_view cell) {
  return cell.size() >= 3 && cell.find_first_not_of('#') == cell.npos;
}

bool is_rule(std::string_view word) {
  const bool is_drawn = word.starts_with("\xe2\x94") || word.starts_with("\xe2\x95");  // ─ and ═
  return is_drawn || (word.size() >= 3 && word.find_first_not_of("-=_+~:|") == word.npos);
}

bool is_placeholder(std::string_view word) {
  if (!has_letter(word)) {
    return std::none_of(word.begin(), word.end(), is_digit) && !is_rule(word) && !is_unit(word);
  }
  if (word.size() > 2 && word.find_first_of("([") == 0) word = word.substr(1, word.size() - 2);
  return word == "T" || word == "M" || is_missing(word, {}) ||
         is_listed(word,
                   "missing unknown undefined invalid error err fail failed trace tr nil NaT "
                   "ND n.d. n/d n.a. n/s n/r \\N BDL <LOD true false yes no absent offline "
                   "timeout OL OVL overload");
}

bool is_unit(std::string_view word) {
  if (!has_letter(word)) {
    constexpr std::array<std::string_view, 7> signs{"%", "\xb0", "‰", "$", "€", "£", "[-]"};
    return std::any_of(signs.begin(), signs.end(),
                       [&](std::string_view sign) { return word.find(sign) != word.npos; });
  }
  if (word.size() > 3 && word.starts_with('[') && word.ends_with(']')) return !is_placeholder(word);
  const auto starts_amount = [](char a, char b) { return a == ' ' && is_digit(b); };  // "USD 500"
  if (std::adjacent_find(word.begin(), word.end(), starts_amount) != word.end()) return false;
  for (const auto* next = word.begin(); next != word.end();) {
    const auto* const start = std::find_if(next, word.end(), is_letter);
    next = std::find_if_not(start, word.end(), is_letter);
    if (start != next && !is_listed_unit({start, next})) return false;
  }
  return true;
}

bool is_number(std::string_view cell, Notation notation) {
  return respell(cell, notation).has_value();
}

CellKind classify(std::string_view cell, bool has_spaces, std::span<const std::string> missing) {
  if (cell.empty()) return CellKind::empty;
  if (is_missing(cell, missing)) return CellKind::missing;
  if (is_number(cell, {'.', has_spaces}) || is_number(cell, {',', has_spaces})) {
    return CellKind::number;
  }
  const auto* const letter = std::find_if(cell.begin(), cell.end(), is_letter);
  const bool is_reciprocal_unit = std::string_view(cell.begin(), letter).ends_with("1/");
  const bool has_digit_first = std::any_of(cell.begin(), letter, is_digit) && !is_reciprocal_unit;
  const bool has_full_width_digit = cell.starts_with("\xef\xbc");
  const bool is_doubtful = has_digit_first || has_full_width_digit || is_spreadsheet_error(cell) ||
                           is_listed(cell, "- -- ? . * \u2013 \u2014");
  return is_doubtful ? CellKind::doubtful : CellKind::word;
}

Outcome parse_number(std::string_view cell, Notation notation, Dtype dtype, void* element) {
  if (dtype == float64 && notation.decimal == '.' && parse_plain_double(cell, element)) {
    return Outcome::stored;
  }
  const std::optional<PlainNumber> number = respell(cell, notation);
  if (!number) return Outcome::not_a_number;
  const Dtype part = real_dtype(dtype);
  bool fits = parse_real(number->real, part, element);
  if (is_complex(dtype)) {
    fits &= parse_real(number->imaginary.empty() ? "0" : number->imaginary, part,
                       static_cast<std::byte*>(element) + info(part).bytes);
  } else {
    fits &= number->imaginary.empty();
  }
  return fits ? Outcome::stored : Outcome::does_not_fit;
}

}  // namespace ingot::files::table
