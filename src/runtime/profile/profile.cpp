#include "runtime/profile/profile.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "runtime/backend.hpp"
#include "runtime/memory/memory_pool.hpp"
#include "runtime/memory/stream_order.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/profile/sinks.hpp"
#include "runtime/timestamp.hpp"

namespace ingot::runtime {
namespace {

/// The host waits rather than run further ahead of a device than this.
constexpr size_t most_unfinished = 1024;
/// A GPU gives differences as floats, so they must stay short.
constexpr auto longest_offset = std::chrono::milliseconds(100);

/// One device's spans, from when their work is submitted until its times are known.
class Timeline {
 public:
  using Stamp = std::unique_ptr<Timestamp>;

  struct Unfinished {
    Span span;
    Stamp start;
    Stamp end;
  };

  /// It waits for the device once, to relate the device's clock to the host's.
  explicit Timeline(Backend& backend) : backend_(backend), anchor_(backend.make_timestamp()) {
    anchor_->record();
    anchor_->since(*anchor_);
    anchor_time_ = ProfileClock::now();
  }

  Unfinished prepare(Span span) { return {std::move(span), take_stamp(), take_stamp()}; }
  void add(Unfinished work) { unfinished_.push_back(std::move(work)); }

  void recycle(Unfinished& work) {
    spare_.push_back(std::move(work.start));
    spare_.push_back(std::move(work.end));
  }

  /// Passes on the spans that have ended, and waits until at most `limit` others remain.
  void drain(SpanSink& sink, size_t limit) {
    while (unfinished_.size() > limit ||
           (!unfinished_.empty() && unfinished_.front().end->is_reached())) {
      Unfinished work = std::move(unfinished_.front());
      unfinished_.pop_front();
      work.span.length = work.end->since(*work.start);
      work.span.start = anchor_time_ + work.start->since(*anchor_);
      if (work.span.start - anchor_time_ > longest_offset) {
        anchor_time_ = work.span.start;
        std::swap(anchor_, work.start);
      }
      sink.add(work.span);
      recycle(work);
    }
  }

 private:
  Stamp take_stamp() {
    if (spare_.empty()) return backend_.make_timestamp();
    Stamp stamp = std::move(spare_.back());
    spare_.pop_back();
    return stamp;
  }

  Backend& backend_;
  /// A timestamp, and the host's time then.
  Stamp anchor_;
  ProfileClock::time_point anchor_time_;
  std::deque<Unfinished> unfinished_;
  std::vector<Stamp> spare_;
};

struct Profile {
  std::mutex mutex;
  std::unique_ptr<SpanSink> sink;
  std::map<Backend*, Timeline> timelines;
};

Profile& profile() {
  static auto* const instance = new Profile;
  return *instance;
}

/// Nothing may be thrown at exit, or by a destructor.
void report_errors_of(const std::function<void()>& action) noexcept {
  const DefaultFloatMode float_mode;
  try {
    action();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ingot: the profile is incomplete: %s\n", error.what());
  }
}

void wait_for_unfinished_work() {
  if (!is_profiling()) return;
  const std::lock_guard guard(profile().mutex);
  for (auto& timeline : profile().timelines) {
    report_errors_of([&] { timeline.second.drain(*profile().sink, 0); });
  }
}

void finish_profile() {
  wait_for_unfinished_work();
  if (!profile_is_on.exchange(false)) return;
  const std::lock_guard guard(profile().mutex);
  report_errors_of([] { profile().sink->finish(); });
}

std::unique_ptr<SpanSink> sink_from_environment() {
  const std::string choice = environment_text("INGOT_PROFILE").value_or("0");
  if (choice == "0") return nullptr;
  if (choice == "1") return make_summary();
  if (choice.ends_with(".json")) return make_chrome_trace(choice);
  fail<ValueError>("INGOT_PROFILE: '{}' is not 0, 1 or a path that ends in .json", choice);
}

}  // namespace

void start_profile_if_asked() {
  [[maybe_unused]] static const bool was_asked = [] {
    profile().sink = sink_from_environment();
    if (!profile().sink) return false;
    pthread_atfork(nullptr, nullptr, [] { profile_is_on = false; });
    std::atexit(finish_profile);
    profile_is_on = true;
    return true;
  }();
}

void profile_work(Backend& backend, Span span, const std::function<void()>& submit) {
  span.device = backend.memory().device();
  span.stream = current_stream(backend);
  std::unique_lock guard(profile().mutex);
  const auto [entry, is_new] = profile().timelines.try_emplace(&backend, backend);
  // Handlers run latest first, so this one precedes the driver's own.
  if (is_new) std::atexit(wait_for_unfinished_work);
  Timeline& timeline = entry->second;
  // Before the work rather than after, since an error then would have it done again.
  timeline.drain(*profile().sink, most_unfinished);
  Timeline::Unfinished work = timeline.prepare(std::move(span));
  guard.unlock();

  try {
    work.start->record();
    submit();
    work.end->record();
  } catch (...) {
    guard.lock();
    timeline.recycle(work);
    throw;
  }
  guard.lock();
  timeline.add(std::move(work));
}

void HostSpan::end() const noexcept {
  const auto length = ProfileClock::now() - start_;
  report_errors_of([&] {
    const std::lock_guard guard(profile().mutex);
    profile().sink->add({.activity = activity_,
                         .name = std::string(name_),
                         .thread = gettid(),
                         .start = start_,
                         .length = length,
                         .turns = turns_});
  });
}

}  // namespace ingot::runtime
