#include "ops/indexing/uncompacted.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "core/dtype.hpp"
#include "graph/lock.hpp"
#include "graph/readers.hpp"
#include "ingot/elementwise.hpp"
#include "ops/indexing/advanced.hpp"
#include "record/handle.hpp"
#include "routines/compress/compress.hpp"

namespace ingot::ops {
namespace {

/// Each may hold far more memory than its compacted form, so a thread has only so many.
constexpr int most_uncompacted = 16;

class UncompactedResult final : public record::Subscript {
 public:
  explicit UncompactedResult(Uncompacted parts) : parts_(std::move(parts)) {}

  static bool has_room() { return count().use_count() <= most_uncompacted; }

  Array read() override { return routines::compress(parts_.values, parts_.mask); }
  const Array& source() const override { return parts_.values; }
  const Uncompacted& parts() const { return parts_; }

 private:
  static const std::shared_ptr<int>& count() {
    thread_local const auto shared = std::make_shared<int>();
    return shared;
  }

  Uncompacted parts_;
  std::shared_ptr<int> share_of_count_ = count();
};

}  // namespace

std::optional<Uncompacted> uncompacted(const Array& a) {
  const std::shared_ptr<record::Subscript> subscript = record::unread_subscript_of(a);
  if (const auto* result = dynamic_cast<const UncompactedResult*>(subscript.get())) {
    return result->parts();
  }
  const auto* pending = dynamic_cast<const PendingSubscript*>(subscript.get());
  return pending != nullptr ? pending->uncompacted() : std::nullopt;
}

bool are_same_mask(const Array& a, const Array& b) {
  if (a.shape() != b.shape() || a.device() != b.device()) return false;
  const record::Handle& first = record::handle_of(a);
  const record::Handle& second = record::handle_of(b);
  const graph::Lock lock;
  return graph::are_equivalent(*record::read(first), *record::read(second));
}

std::optional<Array> map_uncompacted(std::string_view operation, graph::Op op,
                                     std::initializer_list<record::Operand> operands,
                                     Dtype result) {
  std::optional<Array> mask;
  std::vector<Array> values;
  for (const record::Operand& operand : operands) {
    std::optional<Uncompacted> parts = uncompacted(operand.array);
    if (parts ? mask && !are_same_mask(*mask, parts->mask) : operand.array.ndim() > 0) return {};
    if (parts && detail::Access::raw(operand.array)->was_rebound) return {};
    if (parts) mask = parts->mask;
    values.push_back(parts ? parts->values : operand.array);
  }
  if (!mask || !UncompactedResult::has_room()) return {};

  const record::Operand* given = operands.begin();
  const Shape& shape = mask->shape();
  if (is_integer(result) && info(op).error != DataError::none) {
    // Elements outside the mask divide by one, or take the first power, so that they raise nothing.
    const Dtype dtype = given[1].dtype;
    values[1] = record::map(operation, graph::Op::where,
                            {{*mask, bool_}, {values[1], dtype}, {1, dtype}}, shape, dtype);
  }
  std::vector<record::Operand> whole;
  for (const Array& value : values) whole.push_back({value, given++->dtype});
  Array mapped = record::map(operation, op, whole, shape, result);
  const Device device = mapped.device();
  return record::deferred(
      std::make_shared<UncompactedResult>(Uncompacted{std::move(mapped), *mask}), result, device);
}

}  // namespace ingot::ops
