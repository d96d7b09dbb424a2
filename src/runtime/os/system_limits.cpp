#include "runtime/os/system_limits.hpp"

#include <algorithm>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>

#include "core/shape.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::runtime {
namespace {

using std::filesystem::path;

/// A few of these add up without overflow.
constexpr int64_t no_limit = int64_t{1} << 60;

std::vector<std::string> split_at(char separator, std::istream&& text) {
  std::vector<std::string> parts;
  for (std::string part; std::getline(text, part, separator);) parts.push_back(part);
  return parts;
}

bool lists(const std::string& names, const std::string& name) {
  return ("," + names + ",").find("," + name + ",") != std::string::npos;
}

/// The words of one of the kernel's files of numbers. Words such as "max" and "-1" are no number.
class Figures {
 public:
  explicit Figures(const path& file) {
    std::ifstream text(file);
    for (std::string word; text >> word;) words_.push_back(word);
  }

  std::optional<int64_t> at(size_t index) const {
    const auto number = index < words_.size() ? parse_count(words_[index]) : std::nullopt;
    return number < no_limit ? number : std::nullopt;
  }

  std::optional<int64_t> after(std::string_view label) const {
    return at(std::ranges::find(words_, label) - words_.begin() + 1);
  }

 private:
  std::vector<std::string> words_;
};

/// The folders of the groups that hold the process and may have `controller`, outermost first.
std::vector<path> groups_with(const std::string& controller, const path& root) {
  // A line is "id:controllers:group". Version 2 has all that no line of version 1 names.
  std::optional<path> version_1;
  std::optional<path> version_2;
  for (const std::string& line : split_at('\n', std::ifstream(root / "proc/self/cgroup"))) {
    const size_t start = line.find(':') + 1;
    const size_t end = line.find(':', start);
    if (end == std::string::npos) continue;
    if (end == start) version_2 = line.substr(end + 1);
    if (lists(line.substr(start, end - start), controller)) version_1 = line.substr(end + 1);
  }
  const path own = version_1.value_or(version_2.value_or(""));

  // A line is "id parent device top mount-point ... type source options". In a container, the top
  // of a mount is often the container's own group.
  std::vector<path> groups;
  for (const std::string& line : split_at('\n', std::ifstream(root / "proc/self/mountinfo"))) {
    const std::vector<std::string> fields = split_at(' ', std::istringstream(line));
    if (fields.size() < 8) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool has_it =
        version_1 ? type == "cgroup" && lists(fields.back(), controller) : type == "cgroup2";
    const path below = has_it ? own.lexically_relative(fields[3]) : "";
    if (below.empty() || *below.begin() == "..") continue;
    groups.push_back(root / path(fields[4]).relative_path());
    if (below == ".") continue;
    for (const path& name : below) groups.push_back(groups.back() / name);
  }
  return groups;
}

int64_t core_quota_of(const path& group) {
  const Figures both(group / "cpu.max");
  const auto quota = both.at(0) ? both.at(0) : Figures(group / "cpu.cfs_quota_us").at(0);
  const auto period = both.at(1) ? both.at(1) : Figures(group / "cpu.cfs_period_us").at(0);
  return quota > 0 && period > 0 ? ceil_div(*quota, *period) : no_limit;
}

/// In version 1, the statistics have the limit of the ancestors that a container cannot see.
int64_t memory_limit_of(const path& group) {
  const Figures statistics(group / "memory.stat");
  return std::min({Figures(group / "memory.max").at(0).value_or(no_limit),
                   Figures(group / "memory.limit_in_bytes").at(0).value_or(no_limit),
                   statistics.after("hierarchical_memory_limit").value_or(no_limit)});
}

int64_t in_bytes(std::optional<int64_t> kibibytes, int64_t otherwise) {
  return kibibytes ? *kibibytes << 10 : otherwise;
}

}  // namespace

SystemLimits::SystemLimits(const path& root)
    : meminfo_(root / "proc/meminfo"),
      core_quota_(no_limit),
      memory_bytes_(in_bytes(Figures(meminfo_).after("MemTotal:"), no_limit)) {
  for (const path& group : groups_with("cpu", root)) {
    core_quota_ = std::min(core_quota_, core_quota_of(group));
  }
  for (const path& group : groups_with("memory", root)) {
    const int64_t limit = memory_limit_of(group);
    memory_bytes_ = std::min(memory_bytes_, limit);
    if (limit < no_limit) groups_.push_back(group);
  }
}

int64_t SystemLimits::available_bytes() const {
  const Figures machine(meminfo_);
  int64_t memory = in_bytes(machine.after("MemAvailable:"), no_limit);
  int64_t swap = in_bytes(machine.after("SwapFree:"), 0);
  int64_t together = no_limit;
  for (const path& group : groups_) {
    const auto used = [&](const char* name) { return Figures(group / name).at(0).value_or(0); };
    const auto limit = [&](const char* name) {
      return Figures(group / name).at(0).value_or(no_limit);
    };
    // Only version 1 has totals, and its plain figures leave out the groups below.
    const Figures statistics(group / "memory.stat");
    int64_t cached = 0;
    for (const std::string name : {"active_file", "inactive_file", "slab_reclaimable"}) {
      cached += statistics.after("total_" + name).value_or(statistics.after(name).value_or(0));
    }
    const int64_t held = used("memory.current") + used("memory.usage_in_bytes") - cached;
    memory = std::min(memory, memory_limit_of(group) - held);
    swap = std::min(swap, limit("memory.swap.max") - used("memory.swap.current"));
    together = std::min(together, limit("memory.memsw.limit_in_bytes") -
                                      used("memory.memsw.usage_in_bytes") + cached);
  }
  return std::min(memory + std::max<int64_t>(swap, 0), together);
}

const SystemLimits& system_limits() {
  static const auto* const limits = new SystemLimits;
  return *limits;
}

}  // namespace ingot::runtime
