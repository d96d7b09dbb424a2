#include "eval/host_read.hpp"

#include <vector>

#include "core/fail.hpp"
#include "eval/handle.hpp"
#include "graph/lock.hpp"
#include "ingot/evaluation.hpp"
#include "runtime/backend.hpp"

namespace ingot {
namespace evaluation {

void read_elements(const Array& a, void* host, Dtype as) {
  const Handle& shown = handle_of(a);
  if (record::is_weak(a)) {
    const Constant number = record::weak_value(a);
    return convert(number.bytes.data(), number.dtype, host, as, 1);
  }
  const bool is_dense = !shown.positions && shown.layout.is_contiguous();
  const Array dense = is_dense ? a : record::copy("read", a, a.shape(), a.dtype());
  dense.eval();

  const Handle& handle = handle_of(dense);
  const int64_t count = dense.size();
  const int64_t element_bytes = info(handle.dtype).bytes;
  runtime::Backend& backend = runtime::backend(handle.device);
  if (count > 0) {
    const std::byte* source =
        handle.storage->node->allocation->address() + handle.layout.offset * element_bytes;
    if (as == handle.dtype) {
      backend.download(host, source, count * element_bytes);
    } else {
      std::vector<std::byte> staged(count * element_bytes);
      backend.download(staged.data(), source, count * element_bytes);
      convert(staged.data(), handle.dtype, host, as, count);
    }
  }
  if (const DataError error = backend.take_error(); error != DataError::none)
    throw_data_error(error);
}

}  // namespace evaluation

void Array::read_item(void* element, Dtype as) const {
  if (size() != 1) {
    fail<ValueError>("item: the array has shape {}, not a single element", shape());
  }
  evaluation::read_elements(*this, element, as);
}

void Array::read_all(void* elements, size_t count, Dtype as) const {
  if (static_cast<int64_t>(count) != size()) {
    fail<ShapeError>("copy_to: an array of shape {} does not fit a range of {} elements", shape(),
                     count);
  }
  evaluation::read_elements(*this, elements, as);
}

Array Array::to(Device destination) const {
  if (destination == device()) return *this;
  std::vector<std::byte> staged(size() * itemsize(dtype()));
  evaluation::read_elements(*this, staged.data(), dtype());
  return record::from_host(staged.data(), shape(), dtype(), destination);
}

}  // namespace ingot
