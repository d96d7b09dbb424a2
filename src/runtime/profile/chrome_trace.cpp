// INGOT_PROFILE=FILE.json: a track for each stream and thread, written as the program runs.
#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <map>

#include "core/fail.hpp"
#include "runtime/os/files.hpp"
#include "runtime/profile/sinks.hpp"

namespace ingot::runtime {
namespace {

constexpr size_t buffer_bytes = size_t{64} << 10;
/// Linux gives no thread an id this large, so the devices' tracks take these.
constexpr int first_device_track = (1 << 22) + 1;

std::string_view category(Activity activity) {
  switch (activity) {
    case Activity::kernel: return "kernel";
    case Activity::library_call: return "library";
    case Activity::copy: return "copy";
    case Activity::compile:
    case Activity::compiling: return "compile";
    case Activity::cache_read: return "cache";
    case Activity::wait: return "wait";
    case Activity::loop: return "loop";
  }
  return "";
}

double microseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const bool is_plain = letter >= ' ' && letter != '"' && letter != '\\';
    quoted += is_plain ? std::string(1, letter)
                       : fmt::format("\\u{:04x}", static_cast<unsigned char>(letter));
  }
  return quoted + '"';
}

/// It has a buffer of its own, since a forked child would flush a copy of a stream's.
class ChromeTrace final : public SpanSink {
 public:
  explicit ChromeTrace(const std::string& path)
      : path_(path), file_(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, 0666)) {
    if (!file_) fail<IoError>("INGOT_PROFILE: cannot write '{}': {}", path, last_system_error());
    buffer_ = fmt::format(
        R"({{"traceEvents":[{{"name":"process_name","ph":"M","pid":{},"tid":0,"args":{{"name":"ingot"}}}})",
        process_);
  }

  void add(const Span& span) override {
    const int track = span.device ? track_of(*span.device, span.stream) : span.thread;
    std::string details;
    if (span.device) details = fmt::format(R"("bytes":{})", span.bytes);
    if (!span.id.empty()) details += fmt::format(R"(,"id":"{}")", span.id);
    append(track,
           fmt::format(R"("name":{},"cat":"{}","ph":"X","ts":{:.3f},"dur":{:.3f},"args":{{{}}})",
                       json_string(span.name), category(span.activity),
                       microseconds(span.start - start_), microseconds(span.length), details));
    if (buffer_.size() >= buffer_bytes) flush();
  }

  void finish() override {
    buffer_ += "\n]}\n";
    flush();
    if (!problem_.empty()) fail<IoError>("INGOT_PROFILE: cannot write '{}': {}", path_, problem_);
  }

 private:
  void append(int track, std::string_view fields) {
    buffer_ += fmt::format(",\n{{{},\"pid\":{},\"tid\":{}}}", fields, process_, track);
  }

  /// Streams overlap, which the spans of one track may not.
  int track_of(Device device, int stream) {
    std::string name = fmt::format("{}", device);
    if (stream > 0) name += fmt::format(" stream {}", stream);
    const auto [entry, is_new] =
        tracks_.try_emplace(name, first_device_track + static_cast<int>(tracks_.size()));
    if (is_new) {
      append(entry->second,
             fmt::format(R"("name":"thread_name","ph":"M","args":{{"name":"{}"}})", name));
    }
    return entry->second;
  }

  /// A full disk must not fail the program's own work, so finish() reports it.
  void flush() {
    if (problem_.empty() && !file_.write_all(buffer_)) problem_ = last_system_error();
    buffer_.clear();
  }

  const std::string path_;
  const File file_;
  const pid_t process_ = getpid();
  const ProfileClock::time_point start_ = ProfileClock::now();
  std::string buffer_;
  std::string problem_;
  std::map<std::string, int> tracks_;
};

}  // namespace

std::unique_ptr<SpanSink> make_chrome_trace(const std::string& path) {
  return std::make_unique<ChromeTrace>(path);
}

}  // namespace ingot::runtime
