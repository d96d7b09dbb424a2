#include "dist/exchange.hpp"

#include <algorithm>
#include <deque>
#include <utility>

#include "eval/data_errors.hpp"
#include "eval/host_wait.hpp"
#include "graph/build.hpp"
#include "graph/lock.hpp"
#include "host/stored_value.hpp"
#include "host/transfer.hpp"
#include "record/derivative.hpp"
#include "runtime/backend.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::dist {
namespace {

/// Blamed for a staged exchange's wait.
constexpr std::string_view exchange_name = "an exchange between ranks";

/// The hosts pass a notice before each message: this, or the data error in its rows, or else 0.
constexpr int withheld_notice = -1;

int64_t bytes_of(const Array& a) { return a.size() * itemsize(a.dtype()); }

/// As rows travel: densely, with `axis` outermost so that they can arrive side by side. A view of a
/// pending array is copied, since evaluating the view would store all of that.
Array packed(const Array& a, int axis) {
  const Array moved = moveaxis(a, axis, 0);
  return a.is_evaluated() ? host::dense_form("exchange", moved) : moved.copy();
}

/// The memory that rows arrive in, in order with other streams' uses of it while this lives.
class Inbox {
 public:
  /// With room for `count` rows of `model` along `axis`.
  Inbox(const Array& model, int axis, int64_t count)
      : shape_(moveaxis(model, axis, 0).shape()),
        axis_(axis),
        dtype_(model.dtype()),
        device_(model.device()),
        model_(model) {
    shape_[0] = 1;
    row_bytes_ = element_count(shape_) * itemsize(dtype_);
    shape_[0] = count;
    memory_ = runtime::backend(device_).allocate(count * row_bytes_);
    use_.emplace(*memory_, Allocation::Access::write);
  }

  int64_t row_bytes() const { return row_bytes_; }
  std::byte* address() const { return memory_->address(); }

  /// Call it once the exchange has been submitted. `error` is what the senders' rows have.
  Array arrived(int error, graph::Derivation derivation = {}) && {
    use_.reset();
    if (error != 0) {
      derivation.causes.push_back({std::make_shared<graph::Taint>(
          std::make_shared<DataError>(static_cast<DataError>(error)), graph::Damage::made_up)});
    }
    graph::TaintRef taint = evaluation::derive_taint(device_, std::move(derivation));
    Array stored;
    {
      const graph::Lock lock;
      graph::NodeRef buffer = graph::make_buffer(std::move(memory_), dtype_, element_count(shape_));
      buffer->taint = std::move(taint);
      stored = record::make_array(std::move(buffer), shape_, device_);
    }
    return moveaxis(record::without_derivative("an exchange between ranks", stored, model_), 0,
                    axis_);
  }

 private:
  Shape shape_;
  int axis_;
  Dtype dtype_;
  Device device_;
  const Array& model_;
  int64_t row_bytes_;
  std::unique_ptr<Allocation> memory_;
  std::optional<runtime::OrderedUse> use_;
};

/// The same for the rows that leave.
class Outbox {
 public:
  /// Evaluates a packed array, and gives its address. `stays` if it arrives here too.
  std::byte* read(const Array& dense, bool stays) {
    const record::Handle& handle = record::handle_of(dense);
    const host::StoredValue& value = sent_.emplace_back(*handle.storage);
    uses_.emplace_back(value.memory(), Allocation::Access::read);
    if (stays) staying_.causes.push_back({value.taint()});
    return value.address() + handle.layout.offset * itemsize(dense.dtype());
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

  /// Call it once the exchange has been submitted. Gives the taints of the rows that stay.
  graph::Derivation close() && {
    uses_.clear();
    return std::move(staying_);
  }

 private:
  std::vector<host::StoredValue> sent_;
  std::vector<runtime::OrderedUse> uses_;
  graph::Derivation staying_;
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
  Inbox inbox(block, axis, ranks * block.shape(axis));
  Outbox outbox;
  const std::byte* own = outbox.read(dense, /*stays=*/true);
  job().channel(block.device()).all_gather(own, inbox.address(), bytes_of(dense));
  count_sent(ranks - 1, bytes_of(dense));
  const int error = job().ranks().greatest(outbox.error_to_send());
  return std::move(inbox).arrived(error, std::move(outbox).close());
}

/// Gives the notice for each of `awaited`.
std::vector<int> send_and_receive(const std::vector<Parcel>& parcels, int axis, Outbox& outbox,
                                  const std::vector<Message>& awaited, Device device) {
  // All that may throw comes before the first notice, so that a rank can try again.
  std::vector<Array> dense;
  for (const Parcel& parcel : parcels) {
    if (!parcel.is_withheld) dense.push_back(packed(parcel.rows, axis));
  }
  eval(dense);

  std::vector<Message> offered;
  auto next_dense = dense.begin();
  for (const auto& [peer, contents, is_withheld] : parcels) {
    const Array* leaving = is_withheld ? nullptr : &*next_dense++;
    if (contents.size() == 0) continue;
    offered.push_back({peer, leaving ? outbox.read(*leaving, peer == job().rank()) : nullptr,
                       bytes_of(contents)});
  }
  if (offered.empty() && awaited.empty()) return {};

  const evaluation::HostCall call(exchange_name);
  const int own_error = outbox.error_to_send();
  std::vector<int> notices;
  std::vector<Message> sent;
  for (const Message& message : offered) {
    notices.push_back(message.address != nullptr ? own_error : withheld_notice);
    if (message.address != nullptr) sent.push_back(message);
  }
  notices = job().ranks().pass_on(notices, peers_of(offered), peers_of(awaited));

  std::vector<Message> received;
  for (size_t index = 0; index < awaited.size(); ++index) {
    if (notices[index] != withheld_notice) received.push_back(awaited[index]);
  }
  if (!sent.empty() || !received.empty()) job().channel(device).exchange(sent, received);
  for (const Message& message : sent) {
    if (message.rank != job().rank()) count_sent(1, message.bytes);
  }
  return notices;
}

}  // namespace

Array exchange(const std::vector<Parcel>& parcels, std::span<const Part> expected,
               const Array& model, int axis) {
  int64_t count = 0;
  for (const Part& part : expected) count += part.range.size();
  Inbox inbox(model, axis, count);
  std::vector<Message> awaited;
  std::byte* next = inbox.address();
  for (const Part& part : expected) {
    const int64_t bytes = part.range.size() * inbox.row_bytes();
    if (bytes > 0) awaited.push_back({part.rank, std::exchange(next, next + bytes), bytes});
  }
  Outbox outbox;
  int error = 0;
  for (const int notice : send_and_receive(parcels, axis, outbox, awaited, model.device())) {
    error = std::max(error, notice);
  }
  return std::move(inbox).arrived(error, std::move(outbox).close());
}

std::vector<std::optional<Array>> exchange_apart(const std::vector<Parcel>& parcels,
                                                 std::span<const Part> expected, const Array& model,
                                                 int axis) {
  std::deque<Inbox> inboxes;
  std::vector<Message> awaited;
  for (const auto& [peer, range] : expected) {
    const Inbox& inbox = inboxes.emplace_back(model, axis, range.size());
    awaited.push_back({peer, inbox.address(), range.size() * inbox.row_bytes()});
  }
  Outbox outbox;
  std::vector<std::optional<Array>> parts;
  for (const int notice : send_and_receive(parcels, axis, outbox, awaited, model.device())) {
    Inbox& inbox = inboxes[parts.size()];
    parts.push_back(notice == withheld_notice ? std::optional<Array>()
                                              : std::move(inbox).arrived(notice));
  }
  return parts;
}

Route::Route(const Partition& source, const Partition& target, std::span<const Move> moves) {
  const int self = job().rank();
  for (const auto& [to, from] : moves) {
    const int64_t shift = from - to.start;
    for (const Part& part : target.parts(source.block(self).shifted(-shift).within(to))) {
      if (part.rank != self) leaving.push_back({part.rank, part.range.shifted(shift)});
    }
    const std::vector<Part> parts = source.parts(target.block(self).within(to).shifted(shift));
    sources.insert(sources.end(), parts.begin(), parts.end());
  }
}

std::vector<Part> Route::arriving() const {
  std::vector<Part> parts = sources;
  std::erase_if(parts, [](const Part& part) { return part.rank == job().rank(); });
  return parts;
}

Array own_rows(const Shards& source, Range range) {
  return rows(source.local, source.split->axis, range.shifted(-source.split->block().start));
}

Array fetch(const Shards& source, const Partition& target, std::span<const Move> moves) {
  const int axis = source.split->axis;
  const Route route(source.split->partition, target, moves);
  std::vector<Parcel> parcels;
  for (const Part& part : route.leaving)
    parcels.push_back({part.rank, own_rows(source, part.range)});
  const Array arrived = exchange(parcels, route.arriving(), source.local, axis);

  // Parts that arrived side by side stay one piece.
  std::vector<Array> pieces;
  Range run;
  for (const Part& part : route.sources) {
    if (part.rank != job().rank()) {
      run.stop += part.range.size();
      continue;
    }
    if (run.size() > 0) pieces.push_back(rows(arrived, axis, run));
    pieces.push_back(own_rows(source, part.range));
    run.start = run.stop;
  }
  if (run.size() > 0 || pieces.empty()) pieces.push_back(rows(arrived, axis, run));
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
