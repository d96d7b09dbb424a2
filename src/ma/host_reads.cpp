// What the reads and the loops on the host need of the library.
#include <algorithm>

#include "core/dtype.hpp"
#include "host/element.hpp"
#include "host/stored_value.hpp"
#include "host/transfer.hpp"
#include "ma/parts.hpp"

namespace ingot {

void detail::evaluate_for_host(const ma::MaskedArray& m) {
  const Array mask = m.mask();
  const graph::Storage& values = host::storage_to_read(MaskedAccess::data(m));
  const graph::Storage& flags = host::storage_to_read(mask);
  host::store_together(values, flags);
  host::check_together(values, flags);
}

ma::MaskedArray::operator bool() const {
  detail::evaluate_for_host(*this);
  return static_cast<bool>(data_) && !mask().item<bool>();
}

bool detail::survives_conversion(Dtype dtype, Dtype through) {
  // Promotion lets 64-bit integers round.
  const bool may_round = is_integer(dtype) && is_inexact(through) && itemsize(dtype) == 8;
  return result_type(dtype, through) == through && !may_round;
}

ma::MaskedArray detail::with_host_mask(const Array& values, const std::vector<uint8_t>& is_masked) {
  if (std::ranges::count(is_masked, 1) == 0) return values;
  return MaskedAccess::adopt(values, from_results("", is_masked.data(), bool_, values));
}

}  // namespace ingot
