#include "ma/parts.hpp"

#include <limits>

#include "core/dtype.hpp"
#include "graph/lock.hpp"
#include "host/transfer.hpp"
#include "ops/arguments.hpp"
#include "record/handle.hpp"
#include "record/primitives.hpp"

namespace ingot::ma {
namespace {

/// It leaves the host's logged writes where they are, so that a loop of them stays cheap.
bool is_known_clear(const graph::Storage& flags) {
  if (flags.has_host_writes.load(std::memory_order_acquire)) return false;
  const std::optional<Constant> value = host::constant_of(flags);
  return value && value->bytes == Constant{}.bytes;
}

}  // namespace

Array clear_mask(const Array& values) {
  if (record::is_weak(values)) return false;
  return record::filled(values.shape(), Constant{bool_}, values.device());
}

bool shares_any_mask(const MaskedArray& m) {
  const Array mask = m.mask();
  return !is_known_clear(*record::unsettled_handle_of(mask).storage);
}

bool has_mask(const MaskedArray& m) {
  const Array mask = m.mask();
  const record::Handle& handle = record::unsettled_handle_of(mask);
  const bool has_masked_border = handle.border && !is_known_clear(*handle.border->fills);
  return mask.size() > 0 && (has_masked_border || !is_known_clear(*handle.storage));
}

Array whole_mask(const MaskedArray& m) {
  const Array mask = m.mask();
  const record::Handle& handle = record::handle_of(mask);
  const graph::Lock lock;
  const auto all = graph::Layout::row_major({handle.storage->node->bytes()});
  return detail::Access::adopt(new record::Handle(handle.storage, bool_, handle.device, all));
}

MaskUnion::MaskUnion(std::initializer_list<const MaskedArray*> operands) {
  for (const MaskedArray* operand : operands) add(*operand);
}

MaskUnion& MaskUnion::add(const Array& condition) {
  any_ = any_ ? *any_ | condition : condition;
  return *this;
}

MaskedArray MaskUnion::over(Array values) const {
  if (!any_) return values;
  Array mask = record::copy("mask", *any_, values.shape(), bool_, values.device());
  return MaskedAccess::adopt(std::move(values), std::move(mask));
}

Array or_else(std::string_view operation, const MaskedArray& m, const Array& value) {
  if (!has_mask(m)) return m.data();
  return ingot::where(m.mask(), ops::converted_like(operation, value, m.data()), m.data());
}

Array extreme_of(Dtype dtype, bool is_greatest) {
  if (is_inexact(dtype)) {
    const double part = (is_greatest ? 1 : -1) * std::numeric_limits<double>::infinity();
    return is_complex(dtype) ? Array(std::complex(part, part)) : Array(part);
  }
  if (dtype == bool_) return is_greatest;
  const uint64_t all_ones = std::numeric_limits<uint64_t>::max() >> (64 - 8 * itemsize(dtype));
  if (is_unsigned(dtype)) return is_greatest ? all_ones : 0;
  const auto greatest = static_cast<int64_t>(all_ones >> 1);
  return is_greatest ? greatest : -greatest - 1;
}

Array nan_of(Dtype dtype) {
  constexpr double part = std::numeric_limits<double>::quiet_NaN();
  return is_complex(dtype) ? Array(std::complex(part, part)) : Array(part);
}

}  // namespace ingot::ma
