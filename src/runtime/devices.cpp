#include "runtime/devices.hpp"

#include <array>
#include <atomic>
#include <limits>
#include <mutex>
#include <utility>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "runtime/cpu/cpu_backend.hpp"
#include "runtime/cuda/cuda_backend.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/os/loader.hpp"
#include "runtime/profile/profile.hpp"

namespace ingot {
namespace runtime {
namespace {

constexpr int most_gpus = 64;

/// It has no destructor, since global arrays may outlive any static object.
struct Slot {
  std::atomic<Backend*> backend = nullptr;
  std::mutex creation;
};

// Now, since the first use may be a destructor that dlclose runs.
[[maybe_unused]] const bool stays_loaded = keep_ingot_loaded();

/// The CPU, then the GPUs.
constinit std::array<Slot, 1 + most_gpus> slots;

Slot& slot_of(Device device) {
  if (device.index() >= most_gpus) [[unlikely]] {
    fail<DeviceError>("{} is not available: Ingot supports {} GPUs", device, most_gpus);
  }
  return slots[device.is_cpu() ? 0 : 1 + device.index()];
}

Backend& create_backend(Device device, Slot& slot) {
  const ForkGuard no_fork;
  const DefaultFloatMode float_mode;
  start_profile_if_asked();
  const std::lock_guard guard(slot.creation);
  if (slot.backend == nullptr) {
    slot.backend = (device.is_cpu() ? make_cpu_backend() : make_cuda_backend(device)).release();
  }
  return *slot.backend;
}

constinit std::atomic<int> gpu_turn = 0;

Device preferred_gpu() {
  // A back end that was installed brings its own driver.
  const Backend* first = slot_of(Device::cuda()).backend;
  if (gpu_turn == 0 || (first == nullptr && !gpu_is_present())) return Device::cuda();
  const cuda::Driver& driver =
      first != nullptr ? first->context()->driver() : cuda::system_driver();
  int count = 0;
  driver.check(driver.device_get_count(&count), "cuDeviceGetCount");
  return Device::cuda(gpu_turn % count);
}

Device choose_process_device() {
  const auto name = environment_text("INGOT_DEVICE");
  if (!name) return gpu_is_present() ? preferred_gpu() : Device::cpu();
  const Device device = *name == "cuda" ? preferred_gpu() : parse_device(*name);
  try {
    backend(device);
  } catch (const DeviceError& error) {
    fail<DeviceError>("INGOT_DEVICE: {}", error.what());
  }
  return device;
}

Device process_device() {
  static constinit std::atomic<const Device*> known = nullptr;
  if (const Device* device = known.load(std::memory_order_acquire)) return *device;
  const ForkGuard no_fork;  // The choice starts the driver, which takes a while.
  const DefaultFloatMode float_mode;
  static const Device chosen = choose_process_device();
  known = &chosen;
  return chosen;
}

constinit thread_local std::optional<Device> scoped_device;

}  // namespace

Device parse_device(std::string_view name) {
  if (name == "cpu") return Device::cpu();
  if (name == "cuda") return Device::cuda();
  constexpr std::string_view prefix = "cuda:";
  if (name.starts_with(prefix)) {
    const auto index = parse_count(name.substr(prefix.size()));
    if (index && *index <= std::numeric_limits<int>::max()) {
      return Device::cuda(static_cast<int>(*index));
    }
  }
  fail<DeviceError>("INGOT_DEVICE: '{}' is not 'cpu', 'cuda' or 'cuda:N'", name);
}

void prefer_gpu(int turn) { gpu_turn = turn; }

Target& base_target() {
  static constinit Target target;
  return target;
}

Backend& backend(Device device) {
  Slot& slot = slot_of(device);
  Backend* existing = slot.backend.load(std::memory_order_acquire);
  return existing != nullptr ? *existing : create_backend(device, slot);
}

std::vector<Backend*> active_backends() {
  std::vector<Backend*> active;
  for (const Slot& slot : slots) {
    if (Backend* existing = slot.backend) active.push_back(existing);
  }
  return active;
}

void install_backend(Device device, std::unique_ptr<Backend> replacement) {
  start_profile_if_asked();
  Slot& slot = slot_of(device);
  const std::lock_guard guard(slot.creation);
  ensure(slot.backend == nullptr, "a back end is installed before its device is used");
  slot.backend = replacement.release();
}

Backend& exchange_backend(Device device, Backend& stand_in) {
  backend(device);
  return *slot_of(device).backend.exchange(&stand_in);
}

}  // namespace runtime

Device default_device() {
  return runtime::scoped_device ? *runtime::scoped_device : runtime::process_device();
}

DeviceScope::DeviceScope(Device device) {
  runtime::backend(device);  // A missing GPU is reported here, not at the first evaluation.
  outer_ = std::exchange(runtime::scoped_device, device);
}

DeviceScope::~DeviceScope() { runtime::scoped_device = outer_; }

}  // namespace ingot
