// A GPU's primary context, and the streams on which Ingot orders its work there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/float_mode.hpp"
#include "ingot/device.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/platform.hpp"
#include "runtime/cuda/streams.hpp"
#include "runtime/os/fork.hpp"

namespace ingot::runtime::cuda {

/// The context is the one that the CUDA runtime uses, so pointers mix with other code's. It and
/// what is made from it last as long as the process.
class Context {
 public:
  /// Driver calls need one of these alive. If the thread was using another context, it gets that
  /// one back afterwards. It first submits any launches that are held back.
  class Current {
   public:
    /// Throws DeviceError in a forked child, and once the driver has shut down. It may also throw
    /// as LaunchQueue::submit() does.
    [[nodiscard]] explicit Current(const Context& context);
    /// For what those launches do not need to precede, such as loading code. It leaves them held.
    static constexpr struct Overtaking {
    } overtaking{};
    [[nodiscard]] Current(const Context& context, Overtaking /*tag*/)
        : Current(context.driver_, context.usable_handle()) {}
    Current(Current&&) = delete;
    ~Current();

   private:
    Current(const Driver& driver, ContextHandle wanted);

    DefaultFloatMode float_mode_;
    const Driver& driver_;
    ContextHandle displaced_ = nullptr;
  };

  /// Throws DeviceError.
  Context(const Driver& driver, Device device);

  const Driver& driver() const { return driver_; }
  Device device() const { return device_; }
  Streams& streams() const { return *streams_; }
  LaunchQueue& held_launches() const { return streams_->held_launches(); }
  /// Whether a kernel may be scheduled while the one before it drains.
  bool overlaps_launches() const { return platform_.compute_capability >= 90; }
  /// Where this thread's work goes.
  StreamHandle stream() const { return streams_->current_handle(); }
  /// True in a forked child, which has no work on the GPU and may not even touch pinned memory.
  bool is_inherited() const { return generation_ != fork_generation(); }
  int attribute(DeviceAttribute which) const;
  const Platform& platform() const { return platform_; }

  /// Waits for all the streams, for one, or for an event.
  void synchronize() const;
  void synchronize(int stream) const;
  void synchronize(EventHandle event) const;
  /// Pinned host memory, which kernels can use at the same address.
  std::byte* allocate_pinned(int64_t bytes) const;
  /// It waits first, since a copy may still be using the block.
  void free_pinned(void* block) const noexcept;

 private:
  /// Throws in a forked child.
  ContextHandle usable_handle() const;

  const Driver& driver_;
  Device device_;
  int generation_;
  Platform platform_;
  DeviceHandle device_handle_ = 0;
  ContextHandle handle_ = nullptr;
  std::shared_ptr<Streams> streams_;
};

}  // namespace ingot::runtime::cuda
