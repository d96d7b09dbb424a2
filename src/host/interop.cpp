// data(), wrap and DLPack.
#include "ingot/interop.hpp"

#include <algorithm>
#include <memory>
#include <vector>

#include "core/fail.hpp"
#include "host/dlpack_abi.hpp"
#include "host/sharing.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda/addresses.hpp"

namespace ingot {
namespace {

using dlpack::DeviceType;
using dlpack::TypeCode;
using graph::Layout;

/// Far more than any address space, and small enough that sums of spans cannot overflow.
constexpr int64_t longest_span_bytes = int64_t{1} << 58;

/// A stride that no element depends on may be anything, so a vast one becomes 0.
Layout checked_layout(std::string_view operation, const Shape& shape, const Shape& strides,
                      Dtype dtype) {
  check_shape(operation, shape, dtype);
  if (strides.size() != shape.size()) {
    fail<ShapeError>("{}: the strides {} do not fit shape {}", operation, strides, shape);
  }
  Layout layout{0, shape, strides};
  const int64_t limit = longest_span_bytes / info(dtype).bytes;
  for (int axis = 0; axis < rank(shape); ++axis) {
    const int64_t most = limit / std::max<int64_t>(shape[axis] - 1, 1);
    if (-most <= strides[axis] && strides[axis] <= most) continue;
    if (shape[axis] > 1 && element_count(shape) > 0) {
      fail<ValueError>("{}: the strides {} of shape {} reach beyond any memory", operation, strides,
                       shape);
    }
    layout.strides[axis] = 0;
  }
  return layout;
}

/// Whether each stride steps over all that the smaller ones reach, as in any slice of an array.
bool has_nested_strides(const Layout& layout) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (int axis = 0; axis < rank(layout.shape); ++axis) {
    const int64_t extent = layout.shape[axis];
    if (extent > 1) axes.emplace_back(std::abs(layout.strides[axis]), extent);
  }
  std::ranges::sort(axes);
  int64_t reach = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= reach) return false;
    reach += stride * (extent - 1);
  }
  return true;
}

bool repeats_elements(const Layout& layout) {
  const int64_t count = element_count(layout.shape);
  if (count == 0 || has_nested_strides(layout)) return false;
  const int64_t lowest = layout.lowest();
  const int64_t span = layout.highest() - lowest + 1;
  if (count > span) return true;
  std::vector<bool> is_seen(span);
  for (int64_t index = 0; index < count; ++index) {
    auto seen = is_seen[layout.position(index) - lowest];
    if (seen) return true;
    seen = true;
  }
  return false;
}

/// Code that strays from its device's memory would crash, or end the GPU's context for the whole
/// process.
void check_on_device(std::string_view operation, Device device, const std::byte* first,
                     const Layout& layout, Dtype dtype) {
  const runtime::cuda::Residence residence = runtime::cuda::residence_of(first, device);
  if (!residence.is_usable_by(device)) {
    fail<ValueError>("{}: the address of shape {} is not memory of {}{}", operation, layout.shape,
                     device, residence.gpu ? fmt::format(", but of {}", *residence.gpu) : "");
  }
  if (device.is_cpu()) return;
  for (const int64_t end : {layout.lowest(), layout.highest()}) {
    const uintptr_t address = reinterpret_cast<uintptr_t>(first) + end * info(dtype).bytes;
    if (!runtime::cuda::residence_of(reinterpret_cast<const void*>(address), device)
             .is_usable_by(device)) {
      fail<ValueError>("{}: shape {} with strides {} reaches beyond the memory of {}", operation,
                       layout.shape, layout.strides, device);
    }
  }
}

Array wrap_as(std::string_view operation, std::byte* first, const Shape& shape,
              const std::optional<Shape>& strides, Dtype dtype, Device device, bool is_read_only,
              std::function<void()> release) {
  check_shape(operation, shape, dtype);
  const Layout layout =
      strides ? checked_layout(operation, shape, *strides, dtype) : Layout::row_major(shape);
  runtime::backend(device);  // A missing GPU is an error even for no elements.
  if (element_count(shape) > 0) {
    if (first == nullptr) fail<ValueError>("{}: the address of shape {} is null", operation, shape);
    check_on_device(operation, device, first, layout, dtype);
  }
  return host::adopt_memory(first, layout, dtype, device, is_read_only || repeats_elements(layout),
                            release);
}

TypeCode code_of(Dtype dtype) {
  switch (info(dtype).kind) {
    case DtypeKind::boolean: return TypeCode::boolean;
    case DtypeKind::unsigned_integer: return TypeCode::unsigned_integer;
    case DtypeKind::signed_integer: return TypeCode::signed_integer;
    case DtypeKind::complex: return TypeCode::complex;
    case DtypeKind::floating: break;
  }
  return dtype == bfloat16 ? TypeCode::bfloat : TypeCode::floating;
}

Dtype dtype_in(const dlpack::Tensor& tensor) {
  const auto [code, bits, lanes] = tensor.dl_tensor.dtype;
  for (size_t index = 0; index < dtype_table.size(); ++index) {
    const auto dtype = static_cast<Dtype>(index);
    if (TypeCode{code} == code_of(dtype) && bits == 8 * info(dtype).bytes && lanes == 1) {
      return dtype;
    }
  }
  fail<TypeError>("from_dlpack: no dtype has type code {}, {} bits and {} lane{}", code, bits,
                  lanes, lanes == 1 ? "" : "s");
}

Device device_in(const dlpack::Tensor& tensor) {
  const auto type = static_cast<int32_t>(tensor.dl_tensor.device.device_type);
  switch (DeviceType{type}) {
    case DeviceType::cpu:
    case DeviceType::cuda_host: return Device::cpu();
    case DeviceType::cuda:
    case DeviceType::cuda_managed: return Device::cuda(tensor.dl_tensor.device.device_id);
  }
  fail<DeviceError>("from_dlpack: device type {} is neither the CPU nor CUDA", type);
}

Array import_tensor(const dlpack::Tensor& tensor, const std::function<void()>& release) {
  if (tensor.version.major != dlpack::major_version) {
    fail<ValueError>("from_dlpack: the tensor has version {}.{}, not {}.x", tensor.version.major,
                     tensor.version.minor, dlpack::major_version);
  }
  const auto& elements = tensor.dl_tensor;
  if (elements.ndim < 0 || elements.ndim > static_cast<int>(Shape::max_dimensions)) {
    fail<ShapeError>("from_dlpack: the tensor has {} dimensions, not 0 to {}", elements.ndim,
                     Shape::max_dimensions);
  }
  if (elements.ndim > 0 && elements.shape == nullptr) {
    fail<ValueError>("from_dlpack: the tensor has {} dimensions and no shape", elements.ndim);
  }
  const Dtype dtype = dtype_in(tensor);
  const Device device = device_in(tensor);
  std::optional<Shape> strides;
  if (elements.strides != nullptr) strides = Shape(std::span(elements.strides, elements.ndim));
  auto* data = static_cast<std::byte*>(elements.data);
  return wrap_as("from_dlpack", data != nullptr ? data + elements.byte_offset : nullptr,
                 Shape(std::span(elements.shape, elements.ndim)), strides, dtype, device,
                 (tensor.flags & dlpack::read_only_flag) != 0, release);
}

/// A tensor, and what it points to.
struct Export {
  Array array;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  dlpack::Tensor tensor{};
};

}  // namespace

void* Array::address(Dtype as) const {
  if (as != dtype()) fail<TypeError>("data: the array has dtype {}, not {}", dtype(), as);
  return host::share("data", *this);
}

Array wrap(void* data, const Shape& shape, Dtype dtype, Device device,
           std::function<void()> release) {
  return wrap_as("wrap", static_cast<std::byte*>(data), shape, std::nullopt, dtype, device, false,
                 std::move(release));
}

Array wrap(void* data, const Shape& shape, const Shape& strides, Dtype dtype, Device device,
           std::function<void()> release) {
  return wrap_as("wrap", static_cast<std::byte*>(data), shape, strides, dtype, device, false,
                 std::move(release));
}

Array from_dlpack(DLManagedTensorVersioned* tensor) {
  if (tensor == nullptr) fail<ValueError>("from_dlpack: the tensor is null");
  auto* given = reinterpret_cast<dlpack::Tensor*>(tensor);
  std::function<void()> release;
  if (given->deleter != nullptr) release = [given] { given->deleter(given); };
  try {
    return import_tensor(*given, release);
  } catch (...) {
    if (release) release();
    throw;
  }
}

DLManagedTensorVersioned* to_dlpack(const Array& a) {
  void* first = host::share("to_dlpack", a);
  const record::Handle& handle = record::handle_of(a);
  const Layout& layout = handle.layout;
  auto owner = std::make_unique<Export>(Export{a,
                                               {layout.shape.begin(), layout.shape.end()},
                                               {layout.strides.begin(), layout.strides.end()}});
  // So that even a 0-d tensor has addresses for them.
  owner->shape.push_back(1);
  owner->strides.push_back(1);

  dlpack::Tensor& tensor = owner->tensor;
  tensor.version = {dlpack::major_version, 0};
  tensor.flags = handle.is_read_only ? dlpack::read_only_flag : 0;
  tensor.deleter = [](dlpack::Tensor* self) { delete static_cast<Export*>(self->manager_ctx); };
  auto& elements = tensor.dl_tensor;
  const DeviceType type = handle.device.is_cpu() ? DeviceType::cpu : DeviceType::cuda;
  elements.data = first;
  elements.device = {static_cast<decltype(elements.device.device_type)>(type),
                     handle.device.index()};
  elements.ndim = rank(layout.shape);
  elements.dtype = {static_cast<uint8_t>(code_of(handle.dtype)),
                    static_cast<uint8_t>(8 * info(handle.dtype).bytes), 1};
  elements.shape = owner->shape.data();
  elements.strides = owner->strides.data();
  tensor.manager_ctx = owner.release();
  return reinterpret_cast<DLManagedTensorVersioned*>(&tensor);
}

}  // namespace ingot
