// INGOT_PROFILE=1: a row for each kernel and library call, and where the host's time went.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <tuple>
#include <vector>

#include "runtime/profile/sinks.hpp"
#include "runtime/statistics.hpp"

namespace ingot::runtime {
namespace {

using std::chrono::nanoseconds;

/// A program that makes new kernels for ever adds the rest to one row.
constexpr size_t most_rows = 4096;

struct Total {
  int64_t count = 0;
  nanoseconds time{};
  double bytes = 0;
  int64_t turns = 0;

  void add(const Span& span) {
    ++count;
    turns += span.turns;
    time += span.length;
    bytes += static_cast<double>(span.bytes);
  }
};

struct Label {
  std::string name;
  std::string id;
  std::string device;

  bool operator<(const Label& other) const {
    return std::tie(name, id, device) < std::tie(other.name, other.id, other.device);
  }
};

double count_of(nanoseconds time) { return static_cast<double>(time.count()); }

std::string time_text(nanoseconds time) {
  const double microseconds = count_of(time) / 1e3;
  if (microseconds < 1e3) return fmt::format("{:.1f} us", microseconds);
  if (microseconds < 1e6) return fmt::format("{:.2f} ms", microseconds / 1e3);
  return fmt::format("{:.2f} s", microseconds / 1e6);
}

template <class Key>
std::vector<std::pair<Key, Total>> longest_first(const std::map<Key, Total>& totals) {
  std::vector<std::pair<Key, Total>> rows(totals.begin(), totals.end());
  std::stable_sort(rows.begin(), rows.end(),
                   [](const auto& a, const auto& b) { return a.second.time > b.second.time; });
  return rows;
}

class Summary final : public SpanSink {
 public:
  void add(const Span& span) override {
    by_activity_[span.activity].add(span);
    if (span.activity == Activity::wait) waits_[span.name].add(span);
    if (span.activity == Activity::loop) {
      loops_[loops_.size() < most_rows || loops_.contains(span.name) ? span.name : "(others)"].add(
          span);
    }
    if (!span.device) return;
    Label label{span.name, span.id, to_string(*span.device)};
    // A library starts up within a first call, and the device's clock runs meanwhile.
    if (span.activity == Activity::library_call) {
      const Label first{span.name + " (first call)", "", label.device};
      if (!rows_.contains(first)) label = first;
    }
    if (rows_.size() >= most_rows && !rows_.contains(label)) label = {"(others)", "", label.device};
    rows_[label].add(span);
    device_time_ += span.length;
  }

  void finish() override {
    const std::string text =
        fmt::format("\ningot profile, over {}\n\n{}\n{}", time_text(ProfileClock::now() - start_),
                    table(), totals());
    std::fflush(stdout);  // The program's own output comes first.
    std::fputs(text.c_str(), stderr);
  }

 private:
  std::string table() const {
    size_t width = std::string_view("KERNEL").size();
    for (const auto& row : rows_) width = std::max(width, row.first.name.size());
    const auto line = [width](std::string_view name, const auto&... cells) {
      return fmt::format("{:<{}}  {:<10}  {:<6}  {:>8}  {:>10}  {:>6}  {:>10}  {:>7}\n", name,
                         width, cells...);
    };
    std::string text = line("KERNEL", "ID", "DEVICE", "CALLS", "TIME", "SHARE", "EACH", "GB/s");
    for (const auto& [label, total] : longest_first(rows_)) {
      const double time = std::max(count_of(total.time), 1.0);
      text += line(label.name, label.id.empty() ? "-" : label.id, label.device, total.count,
                   time_text(total.time),
                   fmt::format("{:.1f}%", 100 * time / std::max(count_of(device_time_), time)),
                   time_text(total.time / total.count), fmt::format("{:.1f}", total.bytes / time));
    }
    return text;
  }

  std::string totals() {
    const auto line = [](std::string_view what, nanoseconds time, std::string_view detail) {
      return fmt::format("{:<24}{:>10}  {}\n", what, time_text(time), detail);
    };
    std::string text =
        line("Running on devices", device_time_,
             fmt::format("kernels: {}, library calls: {}", by_activity_[Activity::kernel].count,
                         by_activity_[Activity::library_call].count));
    text += line("Compiling", by_activity_[Activity::compiling].time,
                 fmt::format("kernels: {}", by_activity_[Activity::compile].count));
    text += line("Reading the cache", by_activity_[Activity::cache_read].time,
                 fmt::format("kernels: {}", statistics.disk_hits.total()));
    text += line("Waiting for devices", by_activity_[Activity::wait].time,
                 fmt::format("waits: {}", by_activity_[Activity::wait].count));
    for (const auto& [call, total] : longest_first(waits_)) {
      text += line("  " + call, total.time, fmt::format("waits: {}", total.count));
    }
    const Total& loops = by_activity_[Activity::loop];
    if (loops.count > 0)
      text += line("Starting loops", loops.time, fmt::format("turns: {}", loops.turns));
    for (const auto& [body, total] : longest_first(loops_)) {
      text += line("  a loop", total.time, fmt::format("turns: {}, of {}", total.turns, body));
    }
    return text;
  }

  const ProfileClock::time_point start_ = ProfileClock::now();
  std::map<Label, Total> rows_;
  nanoseconds device_time_{};
  std::map<Activity, Total> by_activity_;
  /// By the public call that waited.
  std::map<std::string, Total> waits_;
  /// By the launches of the body.
  std::map<std::string, Total> loops_;
};

}  // namespace

std::unique_ptr<SpanSink> make_summary() { return std::make_unique<Summary>(); }

}  // namespace ingot::runtime
