#include <algorithm>
#include <vector>

#include "dist/channel.hpp"
#include "dist/settings.hpp"
#include "eval/host_wait.hpp"
#include "runtime/backend.hpp"

namespace ingot::dist {
namespace {

/// CPU kernels have ended by the time that their launch returns, so MPI uses arrays directly.
class MpiChannel final : public Channel {
 public:
  explicit MpiChannel(const Communicator& ranks) : handle_(ranks.handle()) {}

  Transport transport() const override { return Transport::mpi; }

  void exchange(std::span<const Message> sent, std::span<const Message> received) override {
    std::vector<MPI_Request> requests;
    for (const Message& message : received) start(MPI_Irecv, message, requests);
    for (const Message& message : sent) start(MPI_Isend, message, requests);
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  }

  void all_gather(const std::byte* source, std::byte* target, int64_t bytes) override {
    const auto count = static_cast<int>(bytes);
    MPI_Allgather(source, count, MPI_BYTE, target, count, MPI_BYTE, handle_);
  }

 private:
  void start(const auto& call, const Message& message, std::vector<MPI_Request>& requests) const {
    constexpr int tag = 0;
    const int64_t most = settings.most_message_bytes;
    for (int64_t done = 0; done < message.bytes; done += most) {
      call(message.address + done, static_cast<int>(std::min(most, message.bytes - done)), MPI_BYTE,
           message.rank, tag, handle_, &requests.emplace_back());
    }
  }

  MPI_Comm handle_;
};

/// Copies to the host, which waits for the stream, and back, which does not.
class StagedChannel final : public Channel {
 public:
  StagedChannel(const Communicator& ranks, Device device)
      : host_(ranks), size_(ranks.size()), backend_(runtime::backend(device)) {}

  Transport transport() const override { return Transport::staged; }

  void exchange(std::span<const Message> sent, std::span<const Message> received) override {
    Staging staging;
    std::vector<Message> sent_from_host;
    for (size_t index = 0; index < sent.size(); ++index) {
      const auto& [peer, address, bytes] = sent[index];
      // A gather sends the same bytes to every rank.
      const bool is_repeat =
          index > 0 && sent[index - 1].address == address && sent[index - 1].bytes == bytes;
      std::byte* copy =
          is_repeat ? sent_from_host.back().address : downloaded(staging, address, bytes);
      sent_from_host.push_back({peer, copy, bytes});
    }
    std::vector<Message> received_on_host;
    for (const auto& [peer, address, bytes] : received) {
      received_on_host.push_back({peer, room(staging, bytes), bytes});
    }
    host_.exchange(sent_from_host, received_on_host);
    for (size_t index = 0; index < received.size(); ++index) {
      backend_.upload(received[index].address, received_on_host[index].address,
                      received[index].bytes);
    }
  }

  void all_gather(const std::byte* source, std::byte* target, int64_t bytes) override {
    Staging staging;
    std::byte* all = room(staging, size_ * bytes);
    host_.all_gather(downloaded(staging, source, bytes), all, bytes);
    backend_.upload(target, all, size_ * bytes);
  }

 private:
  using Staging = std::vector<std::unique_ptr<Allocation>>;

  static std::byte* room(Staging& staging, int64_t bytes) {
    return staging.emplace_back(runtime::backend(Device::cpu()).allocate(bytes))->address();
  }

  std::byte* downloaded(Staging& staging, const std::byte* source, int64_t bytes) const {
    std::byte* copy = room(staging, bytes);
    evaluation::download(backend_, copy, source, bytes);
    return copy;
  }

  MpiChannel host_;
  int size_;
  runtime::Backend& backend_;
};

}  // namespace

std::unique_ptr<Channel> make_mpi_channel(const Communicator& ranks, Device device) {
  if (device.is_cpu()) return std::make_unique<MpiChannel>(ranks);
  return std::make_unique<StagedChannel>(ranks, device);
}

}  // namespace ingot::dist
