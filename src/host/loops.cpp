// The cursor behind the host loops: it decides how far ahead to read, and batches stores.
#include "ingot/host_loops.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/fail.hpp"
#include "eval/host_wait.hpp"
#include "host/assignment.hpp"
#include "host/mirror.hpp"
#include "host/read.hpp"
#include "host/stored_value.hpp"
#include "host/transfer.hpp"
#include "record/derivative.hpp"

namespace ingot::detail {
namespace {

using evaluation::HostCall;
using graph::Layout;
using host::HostMirror;

/// Each run earns a longer one. A write wastes the rest of its run, so one that comes within a
/// longest run of the last starts over at one element. The waste stays in proportion to the visits.
constexpr int64_t growth = 16;
constexpr int64_t first_run = 4096;
constexpr int64_t longest_gpu_run = int64_t{1} << 18;
/// Short enough to stay in the cache, where there is no transfer to amortise.
constexpr int64_t longest_cpu_run = int64_t{1} << 15;
/// Up to this many elements go one by one through the mirror, which seldom needs a transfer.
constexpr int64_t few_elements = 16;

}  // namespace

/// Memory that is not cleared, and whose contents are lost when it grows.
class Scratch {
 public:
  std::byte* data() const { return memory_.get(); }

  std::byte* reserve(int64_t count, Dtype dtype) {
    if (const int64_t bytes = count * info(dtype).bytes; bytes > capacity_) {
      memory_.reset(static_cast<std::byte*>(::operator new(bytes)));
      capacity_ = bytes;
    }
    return data();
  }

 private:
  struct Free {
    void operator()(std::byte* memory) const { ::operator delete(memory); }
  };

  std::unique_ptr<std::byte, Free> memory_;
  int64_t capacity_ = 0;
};

class Cursor::State final : public host::StoreBuffer {
 public:
  State(const char* operation, Array a, Dtype elements, std::optional<Dtype> results,
        int64_t& finished)
      : operation_(operation),
        array_(std::move(a)),
        handle_(record::unsettled_handle_of(array_)),
        layout_(handle_.layout.collapsed()),
        mirror_(HostMirror::of(*handle_.storage)),
        element_dtype_(elements),
        result_dtype_(results),
        finished_(finished) {
    if (!results) return;
    record::check_writable(operation, handle_);
    if (record::is_differentiated(array_)) before_ = array_.copy();
  }
  State(State&&) = delete;
  ~State() { mirror_.abandon(*this); }

  Run load(int64_t index) {
    const HostCall call(operation_, has_waited_);
    choose_limit(index);
    store_finished();
    if (const std::optional<Run> run = run_in_place(index)) return *run;
    const Layout box = host::leading_box(layout_, index, limit_);
    const int64_t count = element_count(box.shape);
    read(box, elements_.reserve(count, element_dtype_));
    if (result_dtype_) {
      results_.reserve(count, *result_dtype_);
      finished_ = stored_ = first_ = index;
      mirror_.attach(*this);
    }
    has_waited_ = call.has_waited();
    const graph::WriteCount& writes = handle_.storage->writes;
    writes_seen_ = writes.get();
    // The count misses other code's writes, so a run of shared memory is stale once it is read.
    const uint64_t fresh_at = handle_.storage->is_external ? *writes_seen_ - 1 : *writes_seen_;
    return {index, index + count, elements_.data(), results_.data(), writes.address(), fresh_at};
  }

  void store_finished() {
    mirror_.drain_buffer();
    // A callback that used the array drained the buffer before its own result was there.
    drain();
  }

  /// The results would otherwise count as constants.
  void note_dependence() const {
    if (!before_) return;
    host::assign(operation_, array_,
                 record::without_derivative(operation_, array_.copy(), *before_));
  }

  void drain() override {
    if (leader != nullptr && stored_ < finished_) leader->drain_for_follower();
    while (stored_ < finished_) {
      const Layout box = host::leading_box(layout_, stored_, finished_ - stored_);
      write(box, results_.data() + (stored_ - first_) * info(*result_dtype_).bytes);
      stored_ += element_count(box.shape);
    }
  }

  /// From try_load() to rethrow().
  std::exception_ptr failure;
  State* leader = nullptr;

 private:
  /// The run goes stale, but that is no sign of a callback that writes.
  void drain_for_follower() {
    const bool was_fresh = writes_seen_ == handle_.storage->writes.get();
    store_finished();
    if (was_fresh) writes_seen_ = handle_.storage->writes.get();
  }

  /// Shared memory on the CPU that needs no converting is read where it is, a row at a time, and so
  /// is never stale. A loop that stores results must spare pending readers at each element.
  std::optional<Run> run_in_place(int64_t index) const {
    if (!handle_.storage->is_external || !handle_.device.is_cpu() || result_dtype_ ||
        handle_.positions || element_dtype_ != handle_.dtype || element_dtype_ == bool_ ||
        rank(layout_.shape) == 0 || layout_.strides[-1] != 1) {
      return std::nullopt;
    }
    const int64_t item_bytes = info(element_dtype_).bytes;
    const host::StoredValue value(*handle_.storage);
    const std::byte* first = value.address() + layout_.position(index) * item_bytes;
    if (reinterpret_cast<uintptr_t>(first) % item_bytes != 0) return std::nullopt;
    value.check();
    const int64_t row_end = (index / layout_.shape[-1] + 1) * layout_.shape[-1];
    const graph::WriteCount& writes = handle_.storage->writes;
    return Run{index, row_end, first, nullptr, writes.address(), writes.get()};
  }

  void choose_limit(int64_t index) {
    const int64_t longest_run = handle_.device.is_cpu() ? longest_cpu_run : longest_gpu_run;
    // Where two elements may be one, a store can change the very next read.
    bool expects_write = result_dtype_ && handle_.may_repeat;
    if (writes_seen_ && writes_seen_ != handle_.storage->writes.get()) {
      expects_write |= last_write_ && index - *last_write_ < longest_run;
      last_write_ = index;
    }
    if (expects_write || handle_.storage->is_external) {
      limit_ = 1;
    } else if (writes_seen_) {
      limit_ = std::min(limit_ * growth, longest_run);
    }
  }

  void read(const Layout& box, std::byte* host) const {
    const int64_t count = element_count(box.shape);
    if (count > few_elements) return host::read_elements(array_, box, host, element_dtype_);
    for (int64_t index = 0; index < count; ++index) {
      const Constant value = host::load_element(handle_, box.position(index));
      convert(value.bytes.data(), value.dtype, host + index * info(element_dtype_).bytes,
              element_dtype_, 1);
    }
  }

  void write(const Layout& box, const std::byte* results) {
    const int64_t count = element_count(box.shape);
    if (count <= few_elements) {
      for (int64_t index = 0; index < count; ++index) {
        Constant value{handle_.dtype};
        convert(results + index * info(*result_dtype_).bytes, *result_dtype_, value.bytes.data(),
                value.dtype, 1);
        host::store_element(handle_, box.position(index), value);
      }
    } else if (result_dtype_ == handle_.dtype) {
      mirror_.store_box(handle_, box, results);
    } else {
      convert(results, *result_dtype_, converted_.reserve(count, handle_.dtype), handle_.dtype,
              count);
      mirror_.store_box(handle_, box, converted_.data());
    }
  }

  const char* const operation_;
  const Array array_;
  const Handle& handle_;
  const Layout layout_;
  HostMirror& mirror_;
  const Dtype element_dtype_;
  const std::optional<Dtype> result_dtype_;

  /// What it is to replace, if a gradient is being taken of that.
  std::optional<Array> before_;

  int64_t limit_ = first_run;
  /// As of the last run, if there was one.
  std::optional<uint64_t> writes_seen_;
  /// The index at which a write last cut a run short.
  std::optional<int64_t> last_write_;
  bool has_waited_ = false;
  Scratch elements_;

  /// The results start at index `first_`. Those from `stored_` to `finished_` await drain().
  int64_t first_ = 0;
  int64_t stored_ = 0;
  int64_t& finished_;
  Scratch results_;
  Scratch converted_;
};

Cursor::Cursor(const char* operation, const Array& a, Dtype elements, std::optional<Dtype> results)
    : state_(std::make_unique<State>(operation, a, elements, results, finished)) {}

Cursor::~Cursor() = default;

Run Cursor::try_load(int64_t index) noexcept {
  try {
    return state_->load(index);
  } catch (...) {
    state_->failure = std::current_exception();
    return {};
  }
}

void Cursor::rethrow() { std::rethrow_exception(std::exchange(state_->failure, nullptr)); }

void Cursor::store_finished() {
  state_->store_finished();
  state_->note_dependence();
}

void Cursor::follow(Cursor& leader) { state_->leader = leader.state_.get(); }

Array from_results(const char* operation, const void* elements, Dtype dtype, const Array& model) {
  return record::without_derivative(
      operation, record::from_host(elements, model.shape(), dtype, model.device()), model);
}

}  // namespace ingot::detail
