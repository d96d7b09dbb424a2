#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "dist/channel.hpp"
#include "dist/job.hpp"
#include "ingot/errors.hpp"
#include "runtime/backend.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/os/thread_start.hpp"

namespace ingot::dist {
namespace {

using runtime::cuda::Context;

/// When the network fails, NCCL only notes it, and its kernels spin for ever. The host may then be
/// in any wait, Ingot's or the program's, so a thread of its own looks for the note and ends the
/// job.
class Watchdog {
 public:
  Watchdog(const Nccl& nccl, Nccl::Comm comm) {
    const runtime::ThreadStart start(1);
    thread_ = std::jthread([&nccl, comm](const std::stop_token& stop) { watch(nccl, comm, stop); });
  }

 private:
  static void watch(const Nccl& nccl, Nccl::Comm comm, const std::stop_token& stop) {
    constexpr std::chrono::milliseconds period(100);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    try {
      while (!stop.stop_requested()) {
        sleep.wait_for(lock, stop, period, [] { return false; });
        Nccl::Result error = Nccl::Result::success;
        nccl.check(nccl.comm_get_async_error(comm, &error), "ncclCommGetAsyncError");
        if (error != Nccl::Result::in_progress) nccl.check(error, "an exchange through NCCL");
      }
    } catch (const Error& error) {
      end_job(error.what());
    }
  }

  std::jthread thread_;
};

class NcclChannel final : public Channel {
 public:
  NcclChannel(const Communicator& ranks, Device device, const Nccl& nccl)
      : nccl_(nccl), context_(*runtime::backend(device).context()) {
    // NCCL takes its GPU from the current context.
    const Context::Current current(context_);
    Nccl::UniqueId id{};
    ranks.together([&] {
      if (ranks.rank() == 0) nccl.check(nccl.get_unique_id(&id), "ncclGetUniqueId");
    });
    ranks.broadcast(id);
    ranks.together([&] {
      nccl.check(nccl.comm_init_rank(&comm_, ranks.size(), id, ranks.rank()), "ncclCommInitRank");
    });
    watchdog_.emplace(nccl, comm_);
  }
  NcclChannel(NcclChannel&&) = delete;

  ~NcclChannel() override {
    try {
      const Context::Current current(context_);
      context_.synchronize();  // Other ranks may be waiting for what is still to be sent.
      watchdog_.reset();
      nccl_.comm_destroy(comm_);
    } catch (const Error&) {
      // The context has failed or is gone, and the communicator with it.
    }
  }

  Transport transport() const override { return Transport::nccl; }

  void exchange(std::span<const Message> sent, std::span<const Message> received) override {
    const Context::Current current(context_);
    // Only within a group do sends and receives not wait for one another.
    nccl_.check(nccl_.group_start(), "ncclGroupStart");
    try {
      for (const Message& message : sent) post(nccl_.send, "ncclSend", message);
      for (const Message& message : received) post(nccl_.recv, "ncclRecv", message);
    } catch (const Error&) {
      nccl_.group_end();
      throw;
    }
    nccl_.check(nccl_.group_end(), "ncclGroupEnd");
  }

  void all_gather(const std::byte* source, std::byte* target, int64_t bytes) override {
    const Context::Current current(context_);
    nccl_.check(nccl_.all_gather(source, target, bytes, Nccl::Type::byte, comm_, context_.stream()),
                "ncclAllGather");
  }

 private:
  void post(const auto& call, std::string_view name, const Message& message) const {
    nccl_.check(call(message.address, message.bytes, Nccl::Type::byte, message.rank, comm_,
                     context_.stream()),
                name);
  }

  const Nccl& nccl_;
  const Context& context_;
  Nccl::Comm comm_ = nullptr;
  std::optional<Watchdog> watchdog_;
};

}  // namespace

std::unique_ptr<Channel> make_nccl_channel(const Communicator& ranks, Device device,
                                           const Nccl& nccl) {
  return std::make_unique<NcclChannel>(ranks, device, nccl);
}

}  // namespace ingot::dist
