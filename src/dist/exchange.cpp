#include "dist/exchange.hpp"

#include <algorithm>
#include <utility>

#include "eval/data_errors.hpp"
#include "eval/host_wait.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "host/stored_value.hpp"
#include "host/transfer.hpp"
#include "runtime/backend.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::dist {
namespace {

/// Blamed for a staged exchange's wait.
constexpr std::string_view exchange_name = "an exchange between ranks";

int64_t bytes_of(const Array& a) { return a.size() * itemsize(a.dtype()); }

/// As rows travel: densely, with `axis` outermost so that they can arrive side by side. A view of a
/// pending array is copied, since evaluating the view would store all of that.
Array packed(const Array& a, int axis) {
  const Array moved = moveaxis(a, axis, 0);
  return a.is_evaluated() ? host::dense_form("exchange", moved) : moved.copy();
}

/// The memory of one exchange, in order with other streams' uses of it while this lives.
class Buffers {
 public:
  /// With room for `count` rows of `model` along `axis`.
  Buffers(const Array& model, int axis, int64_t count)
      : shape_(moveaxis(model, axis, 0).shape()),
        axis_(axis),
        dtype_(model.dtype()),
        device_(model.device()) {
    shape_[0] = 1;
    row_bytes_ = element_count(shape_) * itemsize(dtype_);
    shape_[0] = count;
    inbox_ = runtime::backend(device_).allocate(count * row_bytes_);
    uses_.emplace_back(*inbox_, Allocation::Access::write);
  }

  int64_t row_bytes() const { return row_bytes_; }
  std::byte* inbox() const { return inbox_->address(); }

  /// Evaluates a packed array, and gives its address. `stays` if it arrives here too.
  std::byte* read(const Array& dense, bool stays) {
    const record::Handle& handle = record::handle_of(dense);
    const host::StoredValue& value = sent_.emplace_back(*handle.storage);
    uses_.emplace_back(value.memory(), Allocation::Access::read);
    if (stays) derivation_.causes.push_back({value.taint()});
    return value.address() + handle.layout.offset * itemsize(dtype_);
  }

  /// The data error that spoils what was read, as a number. It waits only if there may be one.
  int error_to_send() const {
    for (const host::StoredValue& value : sent_) {
      if (const DataError error = value.spoiler(); error != DataError::none) {
        return static_cast<int>(error);
      }
    }
    return 0;
  }

  /// Call it once the exchange has been submitted. `error` is what the senders' rows have.
  Array arrived(int error) && {
    uses_.clear();
    if (error != 0) {
      derivation_.causes.push_back({std::make_shared<graph::Taint>(
          std::make_shared<DataError>(static_cast<DataError>(error)), graph::Damage::made_up)});
    }
    graph::TaintRef taint = evaluation::derive_taint(device_, std::move(derivation_));
    Array stored;
    {
      const graph::Lock lock;
      graph::NodeRef buffer = graph::make_buffer(std::move(inbox_), dtype_, element_count(shape_));
      buffer->taint = std::move(taint);
      stored = record::make_array(std::move(buffer), shape_, device_);
    }
    return moveaxis(stored, 0, axis_);
  }

 private:
  Shape shape_;
  int axis_;
  Dtype dtype_;
  Device device_;
  int64_t row_bytes_;
  std::unique_ptr<Allocation> inbox_;
  std::vector<host::StoredValue> sent_;
  std::vector<runtime::OrderedUse> uses_;
  graph::Derivation derivation_;
};

std::vector<int> peers_of(std::span<const Message> messages) {
  std::vector<int> peers(messages.size());
  std::ranges::transform(messages, peers.begin(), &Message::rank);
  return peers;
}

void count_sent(int64_t messages, int64_t bytes_each) {
  job().traffic.messages += messages;
  job().traffic.bytes += messages * bytes_each;
}

/// The same as an exchange of equal blocks among all ranks, in the library's own collective.
Array all_gather(const Array& block, int axis) {
  const int ranks = job().ranks().size();
  const Array dense = packed(block, axis);
  const evaluation::HostCall call(exchange_name);
  Buffers buffers(block, axis, ranks * block.shape(axis));
  const std::byte* own = buffers.read(dense, /*stays=*/true);
  job().channel(block.device()).all_gather(own, buffers.inbox(), bytes_of(dense));
  count_sent(ranks - 1, bytes_of(dense));
  const int error = job().ranks().greatest(buffers.error_to_send());
  return std::move(buffers).arrived(error);
}

}  // namespace

Array exchange(const std::vector<Parcel>& parcels, std::span<const Part> expected,
               const Array& model, int axis) {
  std::vector<Array> dense;
  for (const Parcel& parcel : parcels) dense.push_back(packed(parcel.rows, axis));
  eval(dense);

  int64_t count = 0;
  for (const Part& part : expected) count += part.range.size();
  Buffers buffers(model, axis, count);
  std::vector<Message> sent;
  for (size_t index = 0; index < parcels.size(); ++index) {
    const int64_t bytes = bytes_of(dense[index]);
    const int peer = parcels[index].rank;
    if (bytes > 0) sent.push_back({peer, buffers.read(dense[index], peer == job().rank()), bytes});
  }
  std::vector<Message> received;
  std::byte* next = buffers.inbox();
  for (const Part& part : expected) {
    const int64_t bytes = part.range.size() * buffers.row_bytes();
    if (bytes > 0) received.push_back({part.rank, std::exchange(next, next + bytes), bytes});
  }

  int error = 0;
  if (!sent.empty() || !received.empty()) {
    const evaluation::HostCall call(exchange_name);
    job().channel(model.device()).exchange(sent, received);
    error = job().ranks().pass_on(buffers.error_to_send(), peers_of(sent), peers_of(received));
  }
  for (const Message& message : sent) {
    if (message.rank != job().rank()) count_sent(1, message.bytes);
  }
  return std::move(buffers).arrived(error);
}

Array fetch(const Shards& source, const Partition& target, std::span<const Move> moves) {
  const auto& [axis, partition] = *source.split;
  const int self = job().rank();
  const Range held = partition.block(self);
  const auto own_rows = [&, axis = axis](Range range) {
    return rows(source.local, axis, range.shifted(-held.start));
  };

  struct Kept {
    int64_t rows_arriving_before;
    Array rows;
  };
  std::vector<Kept> kept;
  std::vector<Parcel> parcels;
  std::vector<Part> expected;
  int64_t arriving = 0;
  for (const auto& [to, from] : moves) {
    const int64_t shift = from - to.start;
    for (const Part& part : target.parts(held.shifted(-shift).within(to))) {
      if (part.rank != self) parcels.push_back({part.rank, own_rows(part.range.shifted(shift))});
    }
    for (const Part& part : partition.parts(target.block(self).within(to).shifted(shift))) {
      if (part.rank == self) {
        kept.push_back({arriving, own_rows(part.range)});
      } else {
        expected.push_back(part);
        arriving += part.range.size();
      }
    }
  }

  const Array arrived = exchange(parcels, expected, source.local, axis);
  std::vector<Array> pieces;
  int64_t placed = 0;
  for (const auto& [before, own] : kept) {
    if (before > placed) pieces.push_back(rows(arrived, axis, {placed, before}));
    pieces.push_back(own);
    placed = before;
  }
  if (placed < arriving || pieces.empty())
    pieces.push_back(rows(arrived, axis, {placed, arriving}));
  return pieces.size() == 1 ? pieces.front() : concatenate(pieces, axis);
}

Array fetch(const Shards& source, const Partition& target) {
  if (source.split->partition == target || job().is_alone()) return source.local;
  const Move in_place{target.all(), 0};
  return fetch(source, target, {&in_place, 1});
}

Array fetch_whole(const Shards& source) {
  if (job().is_alone()) return source.local;
  const auto& [axis, partition] = *source.split;
  const int ranks = job().ranks().size();
  const int64_t bytes = bytes_of(source.local);
  const bool is_uniform =
      partition == job().even(partition.extent()) && partition.extent() % ranks == 0;
  if (is_uniform && bytes > 0 && bytes <= settings.most_message_bytes) {
    return all_gather(source.local, axis);
  }
  // Packed here, once for all ranks.
  const Array block = moveaxis(packed(source.local, axis).eval(), 0, axis);
  std::vector<Parcel> parcels;
  for (int peer = 0; peer < ranks; ++peer) parcels.push_back({peer, block});
  return exchange(parcels, partition.parts(partition.all()), source.local, axis);
}

Array fetch_across(const Shards& source, const Split& target) {
  if (job().is_alone()) return source.local;
  const auto& [axis, partition] = *source.split;
  std::vector<Parcel> parcels;
  for (const Part& part : target.partition.parts(target.partition.all())) {
    parcels.push_back({part.rank, rows(source.local, target.axis, part.range)});
  }
  return exchange(parcels, partition.parts(partition.all()),
                  rows(source.local, target.axis, target.block()), axis);
}

}  // namespace ingot::dist
