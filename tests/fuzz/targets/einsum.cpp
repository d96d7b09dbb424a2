// einsum, against a model of its result's shape. An input is the subscripts and then a line for
// each operand: a letter for its dtype, and a byte for each extent. Nothing is evaluated.
#include <algorithm>
#include <cmath>
#include <map>

#include "core/dtype.hpp"
#include "fuzz/targets/target.hpp"
#include "ingot/creation.hpp"
#include "ingot/products.hpp"

namespace ingot::fuzz {
namespace {

std::vector<std::string> split(std::string_view text, std::string_view separator) {
  std::vector<std::string> parts;
  for (size_t end = 0; end != std::string_view::npos;) {
    end = text.find(separator);
    parts.emplace_back(text.substr(0, end));
    if (end != std::string_view::npos) text.remove_prefix(end + separator.size());
  }
  return parts;
}

/// A digit stands for itself, and any other byte for a power of two.
Array operand_for(std::string_view line) {
  if (line.empty()) return 2.0;
  Shape shape;
  for (const uint8_t byte : line.substr(1)) {
    shape.push_back(byte >= '0' && byte <= '9' ? byte - '0' : int64_t{1} << byte % 48);
  }
  return zeros(shape, static_cast<Dtype>(static_cast<uint8_t>(line[0]) % dtype_table.size()));
}

/// NumPy's rules. An axis is known by its letter, and one under "..." by its negative index.
class ShapeModel {
 public:
  /// Nothing if the call is wrong.
  std::optional<std::vector<int64_t>> result(std::string_view subscripts,
                                             const std::vector<Array>& operands) {
    const std::vector<std::string> sides = split(subscripts, "->");
    const std::vector<std::string> terms = split(sides[0], ",");
    if (sides.size() > 2 || terms.size() != operands.size()) return std::nullopt;
    for (size_t index = 0; index < terms.size(); ++index) {
      if (!add_operand(terms[index], operands[index].shape())) return std::nullopt;
    }
    const auto axes = axes_of(sides.size() == 2 ? sides[1] : implicit_term(), unnamed_);
    if (!axes) return std::nullopt;
    std::vector<int64_t> shape;
    for (const int axis : *axes) {
      if (!extents_.contains(axis) || std::ranges::count(*axes, axis) > 1) return std::nullopt;
      shape.push_back(extents_[axis]);
    }
    return shape;
  }

  /// Whether the result or a step may be beyond what an array can be.
  bool may_exceed_limits() const {
    double points = 1;
    for (const auto& [axis, extent] : extents_) points *= std::max<double>(extent, 1);
    return extents_.size() > Shape::max_dimensions || points >= std::ldexp(1.0, 59);
  }

 private:
  static bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

  static std::optional<std::vector<int>> axes_of(std::string_view term, int unnamed) {
    const std::vector<std::string> parts = split(term, "...");
    if (parts.size() > 2 || unnamed < 0 || (unnamed > 0 && parts.size() == 1)) return std::nullopt;
    std::vector<int> axes;
    for (const std::string& part : parts) {
      for (const char c : part) {
        if (is_letter(c)) axes.push_back(c);
        if (!is_letter(c) && c != ' ') return std::nullopt;
      }
      for (; unnamed > 0; --unnamed) axes.push_back(-unnamed);
    }
    return axes;
  }

  bool add_operand(std::string_view term, const Shape& shape) {
    const auto unnamed =
        static_cast<int>(std::ssize(shape) - std::ranges::count_if(term, is_letter));
    const auto axes = axes_of(term, unnamed);
    if (!axes) return false;
    unnamed_ = std::max(unnamed_, unnamed);
    std::map<int, int64_t> own;
    const int64_t* extent = shape.begin();
    for (const int axis : *axes) {
      if (own.emplace(axis, *extent).first->second != *extent) return false;
      int64_t& common = extents_.emplace(axis, 1).first->second;
      if (common == 1) common = *extent;
      if (*extent != common && *extent != 1) return false;
      ++uses_[axis];
      ++extent;
    }
    return true;
  }

  std::string implicit_term() const {
    std::string term = "...";
    for (const auto& [axis, uses] : uses_) {
      if (axis > 0 && uses == 1) term += static_cast<char>(axis);
    }
    return term;
  }

  std::map<int, int64_t> extents_;
  std::map<int, int> uses_;
  int unnamed_ = 0;
};

bool run_einsum(std::string_view input) {
  // With many more, recording would start to evaluate.
  constexpr size_t most_operands = 8;
  const ArrayBudget nothing_stored(0);
  const std::vector<std::string> lines = split(input, "\n");
  if (lines.size() > 1 + most_operands) return false;
  std::vector<Array> operands;
  for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
    const auto operand = unless_refused<ShapeError>([&] { return operand_for(*line); }, "");
    if (!operand) return false;
    operands.push_back(*operand);
  }

  const auto result =
      unless_refused<ShapeError, ValueError>([&] { return einsum(lines[0], operands); }, "einsum");
  ShapeModel model;
  const auto expected = model.result(lines[0], operands);
  if (result) {
    require(expected && std::ranges::equal(*expected, result->shape()), "the shape is NumPy's");
  } else {
    require(!expected || model.may_exceed_limits(), "only a wrong or vast call is refused");
  }
  return result.has_value();
}

std::vector<std::string> einsum_seeds() {
  return {"ij,jk->ik\nG23\nG34",
          "bij, bjk\nE2fg\nE2gf",
          "ii\nA33",
          "iij->ji\nK221",
          "...ij,j...->i...\nH5123\nI34",
          "i,->i\nG0\n",
          "ab,bc,cd->da\nGgg\nGgg\nJgg",
          "abcdefg,ghijklm->abcdefhijklm\nG2222222\nG2222222",
          "ab,bc,cd,de,ef,fg,gA\nG23\nG34\nG45\nG51\nG67\nG78\nG89"};
}

}  // namespace

Target einsum_target() { return {"einsum", run_einsum, einsum_seeds}; }

}  // namespace ingot::fuzz
