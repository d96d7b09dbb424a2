// einsum: reads the subscripts, and contracts the operands two at a time.
#include <algorithm>
#include <array>
#include <optional>

#include "core/fail.hpp"
#include "ingot/products.hpp"
#include "ops/arguments.hpp"
#include "ops/products/contraction.hpp"
#include "ops/products/contraction_order.hpp"
#include "ops/promotion.hpp"
#include "record/primitives.hpp"

namespace ingot {
namespace {

using ops::Factor;
using ops::Labels;
using ops::LabelSet;

/// In the order of an implicit result. Their labels follow those of the axes under "...".
constexpr std::string_view letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr int first_letter = Shape::max_dimensions;
static_assert(first_letter + letters.size() == ops::label_count);

LabelSet set_of(const Labels& labels) {
  LabelSet set = 0;
  for (const int label : labels) set |= LabelSet{1} << label;
  return set;
}

bool contains(LabelSet set, int label) { return ((set >> label) & 1U) != 0; }

/// The subscripts of one array.
struct Term {
  Labels named;
  /// How many letters come before the "...", if there is one.
  std::optional<int> ellipsis;

  /// The axes under "..." line up from the last, as they do when they broadcast.
  Labels with_unnamed(int count) const {
    Labels labels = named;
    const Labels unnamed = ops::consecutive_labels(first_letter - count, count);
    labels.insert(labels.begin() + ellipsis.value_or(0), unnamed.begin(), unnamed.end());
    return labels;
  }
};

class Einsum {
 public:
  Einsum(const std::string& subscripts, const std::vector<Array>& operands)
      : subscripts_(subscripts), operands_(operands) {
    extents_.fill(1);
    const size_t arrow = subscripts.find("->");
    read_operands(std::string_view(subscripts).substr(0, arrow));
    result_ = arrow == std::string::npos ? implicit_result()
                                         : explicit_result(parse(subscripts.substr(arrow + 2)));
    if (result_.size() > Shape::max_dimensions) {
      reject<ShapeError>("the result has {} dimensions, and an array has at most {}",
                         result_.size(), Shape::max_dimensions);
    }
  }

  Array run() && {
    if (factors_.size() == 1) {
      const Array sums = arranged(summed("einsum", factors_[0], result_), result_);
      return ops::as_dtype("einsum", sums, operands_[0].dtype());
    }
    const Dtype dtype = place_operands();
    while (factors_.size() > 1) contract_cheapest_pair(dtype);
    return factors_[0].array;
  }

 private:
  template <class ErrorType, class... Args>
  [[noreturn]] void reject(fmt::format_string<Args...> reason, Args&&... args) const {
    std::string shapes;
    for (const Array& a : operands_) shapes += (shapes.empty() ? "" : ", ") + to_string(a.shape());
    fail<ErrorType>("einsum: '{}' of {}: {}", subscripts_, shapes.empty() ? "nothing" : shapes,
                    fmt::format(reason, std::forward<Args>(args)...));
  }

  static std::string name_of(int label) {
    return label < first_letter ? "..." : std::string(1, letters[label - first_letter]);
  }

  Term parse(std::string_view text) const {
    Term term;
    for (size_t at = 0; at < text.size(); ++at) {
      if (const size_t letter = letters.find(text[at]); letter != std::string_view::npos) {
        term.named.push_back(first_letter + static_cast<int>(letter));
      } else if (text.substr(at, 3) == "..." && !term.ellipsis) {
        term.ellipsis = static_cast<int>(term.named.size());
        at += 2;
      } else if (text[at] != ' ') {
        reject<ValueError>("'{}' is not letters with at most one '...'", text);
      }
    }
    return term;
  }

  void read_operands(std::string_view text) {
    const auto terms = static_cast<size_t>(std::ranges::count(text, ',')) + 1;
    if (terms != operands_.size()) {
      reject<ValueError>("the subscripts are for {} operand{}", terms, terms == 1 ? "" : "s");
    }
    for (const Array& a : operands_) {
      const std::string_view own = text.substr(0, text.find(','));
      text.remove_prefix(std::min(own.size() + 1, text.size()));
      const Term term = parse(own);
      const int unnamed = a.ndim() - static_cast<int>(term.named.size());
      if (unnamed < 0 || (unnamed > 0 && !term.ellipsis)) {
        reject<ShapeError>("'{}' does not fit shape {}", own, a.shape());
      }
      unnamed_ = std::max(unnamed_, unnamed);
      add_factor(a, term.with_unnamed(unnamed));
    }
  }

  /// A letter that repeats takes the diagonal.
  void add_factor(const Array& a, const Labels& labels) {
    const graph::Layout& given = record::layout(a);
    graph::Layout layout{given.offset};
    Labels distinct;
    for (int axis = 0; axis < a.ndim(); ++axis) {
      const int label = labels[axis];
      const int64_t extent = given.shape[axis];
      const auto earlier = static_cast<int>(std::ranges::find(distinct, label) - distinct.begin());
      const bool repeats = earlier < rank(layout.shape);
      const int64_t known = repeats ? layout.shape[earlier] : extents_[label];
      if (extent != known && (repeats || (extent != 1 && known != 1))) {
        reject<ShapeError>("'{}' has both {} and {} elements", name_of(label), known, extent);
      }
      if (extent != 1) extents_[label] = extent;
      ++uses_[label];
      if (repeats) {
        layout.strides[earlier] += given.strides[axis];
      } else {
        distinct.push_back(label);
        layout.add_axis(extent, given.strides[axis]);
      }
    }
    factors_.push_back({record::is_weak(a) ? a : record::view(a, layout), distinct});
  }

  Labels implicit_result() const {
    Term term;
    for (int label = first_letter; label < ops::label_count; ++label) {
      if (uses_[label] == 1) term.named.push_back(label);
    }
    return term.with_unnamed(unnamed_);
  }

  Labels explicit_result(const Term& term) const {
    for (const int label : term.named) {
      if (uses_[label] == 0) reject<ValueError>("no operand has '{}'", name_of(label));
      if (std::ranges::count(term.named, label) > 1) {
        reject<ValueError>("the result repeats '{}'", name_of(label));
      }
    }
    if (unnamed_ > 0 && !term.ellipsis) reject<ShapeError>("the result needs a '...'");
    return term.with_unnamed(unnamed_);
  }

  /// Puts numbers on the device of the arrays, and returns the dtype of them all.
  Dtype place_operands() {
    ops::Promotion promotion;
    const Array* placed = &operands_.front();
    for (const Array& a : operands_) {
      ops::check_same_device("einsum", *placed, a);
      if (record::is_weak(*placed)) placed = &a;
      promotion.add(a.dtype());
    }
    for (Factor& factor : factors_) {
      if (!record::is_weak(factor.array)) continue;
      factor.array = record::copy("einsum", factor.array, {}, promotion.result(), placed->device());
    }
    return promotion.result();
  }

  /// The labels in both, then in the first, then in the second: as a batch of products has them.
  static Labels in_product_order(const Factor& a, const Factor& b, LabelSet kept) {
    const LabelSet shared = set_of(a.labels) & set_of(b.labels);
    Labels labels;
    const auto take = [&](const Factor& factor, LabelSet wanted) {
      std::ranges::copy_if(factor.labels, std::back_inserter(labels),
                           [&](int label) { return contains(wanted & kept, label); });
    };
    take(a, shared);
    take(a, ~shared);
    take(b, ~shared);
    return labels;
  }

  void contract_cheapest_pair(Dtype dtype) {
    std::vector<LabelSet> sets;
    sets.reserve(factors_.size());
    for (const Factor& factor : factors_) sets.push_back(set_of(factor.labels));
    const ops::Pairing pair = ops::cheapest_pairing(sets, set_of(result_), extents_);
    Factor& a = factors_[pair.first];
    const Factor& b = factors_[pair.second];
    const bool is_a_step = factors_.size() > 2;
    const Labels kept = is_a_step ? in_product_order(a, b, pair.kept) : result_;
    a = {contract({.operation = "einsum", .dtype = dtype, .is_a_step = is_a_step}, a, b, kept),
         kept};
    factors_.erase(factors_.begin() + pair.second);
  }

  const std::string& subscripts_;
  const std::vector<Array>& operands_;
  std::vector<Factor> factors_;
  Labels result_;
  /// The most axes that any "..." stands for.
  int unnamed_ = 0;
  // For each label:
  std::array<int64_t, ops::label_count> extents_{};
  std::array<int, ops::label_count> uses_{};
};

}  // namespace

Array einsum(const std::string& subscripts, const std::vector<Array>& operands) {
  return Einsum(subscripts, operands).run();
}

}  // namespace ingot
