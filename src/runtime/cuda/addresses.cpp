#include "runtime/cuda/addresses.hpp"

#include <link.h>

#include <array>
#include <string_view>
#include <type_traits>

#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::runtime::cuda {
namespace {

using PointerQuery = decltype(Driver::pointer_get_attributes);

/// Unlike the call for one attribute, this one takes a stranger's address without an error.
Result ask_driver(PointerQuery query, const void* address, Residence& residence) {
  using enum PointerAttribute;
  MemoryType type = MemoryType::unknown;
  unsigned managed = 0;
  int ordinal = 0;
  std::array attributes{memory_type, is_managed, device_ordinal};
  std::array<void*, 3> values{&type, &managed, &ordinal};
  const Result result = query(3, attributes.data(), values.data(), device_pointer(address));
  if (result != Result::success) return result;
  residence.is_known = type != MemoryType::unknown;
  if (type == MemoryType::device && managed == 0) residence.gpu = Device::cuda(ordinal);
  return result;
}

/// Of the driver that Ingot or other code has loaded; else null.
PointerQuery query_of_loaded_driver() {
  for (const Backend* active : active_backends()) {
    if (const Context* gpu = active->context()) {
      return gpu->is_inherited() ? nullptr : gpu->driver().pointer_get_attributes;
    }
  }
  // dlopen would search the disk for a library that is not loaded.
  const auto is_driver = [](dl_phdr_info* library, size_t /*bytes*/, void* /*state*/) {
    return static_cast<int>(std::string_view(library->dlpi_name).ends_with("/libcuda.so.1"));
  };
  const ForkGuard no_fork;
  if (dl_iterate_phdr(is_driver, nullptr) == 0) return nullptr;
  return loaded_library("libcuda.so.1")
      .find<std::remove_pointer_t<PointerQuery>>("cuPointerGetAttributes");
}

}  // namespace

Residence residence_of(const void* address, Device user) {
  Residence residence;
  if (const Context* gpu = backend(user).context()) {
    const Context::Current current(*gpu);
    const Driver& driver = gpu->driver();
    driver.check(ask_driver(driver.pointer_get_attributes, address, residence),
                 "cuPointerGetAttributes");
  } else if (const PointerQuery query = query_of_loaded_driver()) {
    // A driver that has not started or has failed gives no answer, and the CPU works regardless.
    ask_driver(query, address, residence);
  }
  return residence;
}

}  // namespace ingot::runtime::cuda
