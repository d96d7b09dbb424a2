// The limits of a container, read from stand-ins for the kernel's files.
#include "runtime/os/system_limits.hpp"

#include <map>

#include "runtime/os/subprocess.hpp"
#include "runtime/support.hpp"

namespace ingot::runtime {
namespace {

class ControlGroups : public testing::Test {
 protected:
  static constexpr int64_t machine_bytes = 1'024'000;

  SystemLimits with(const std::map<std::string, std::string>& files) {
    for (const auto& [name, text] : files) root_.write(name, text + "\n");
    return SystemLimits(root_.path(""));
  }

  void SetUp() override {
    with({{"proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: 500 kB\nSwapFree: 0 kB"}});
  }

 private:
  ScratchFolder root_;
};

TEST_F(ControlGroups, WithNoneTheMachineIsTheLimit) {
  EXPECT_EQ(with({}).memory_bytes(), machine_bytes);
  EXPECT_EQ(with({}).available_bytes(), machine_bytes / 2);
  EXPECT_GT(with({}).core_quota(), 8192);
  EXPECT_EQ(with({{"proc/meminfo", "MemAvailable: 2 kB\nSwapFree: 1 kB"}}).available_bytes(), 3072);
}

TEST_F(ControlGroups, InVersion2TheTightestAncestorCounts) {
  const SystemLimits limits = with({
      {"proc/self/cgroup", "0::/pod/a:b"},
      {"proc/self/mountinfo",
       "1 0 8:1 / / rw - ext4 /dev/sda rw\n2 1 0:2 / /cg rw shared:4 - cgroup2 cgroup2 rw"},
      {"cg/pod/cpu.max", "250000 100000"},
      {"cg/pod/memory.max", "9000"},
      {"cg/pod/memory.current", "8000"},
      {"cg/pod/memory.stat", "anon 7000\ninactive_file 300\nactive_file 200"},
      {"cg/pod/a:b/cpu.max", "max 100000"},
      {"cg/pod/a:b/memory.max", "5000"},
      {"cg/pod/a:b/memory.current", "1000"},
      {"cg/other/cpu.max", "1000 100000"},
  });
  EXPECT_EQ(limits.core_quota(), 3);
  EXPECT_EQ(limits.memory_bytes(), 5000);
  EXPECT_EQ(limits.available_bytes(), 1500);

  with({{"cg/pod/memory.current", "1000"},
        {"proc/meminfo", "MemAvailable: 500 kB\nSwapFree: 100 kB"},
        {"cg/pod/memory.swap.max", "70"},
        {"cg/pod/memory.swap.current", "20"}});
  EXPECT_EQ(limits.available_bytes(), 4050);
}

TEST_F(ControlGroups, InVersion1AMountMayStartAtTheContainer) {
  const SystemLimits limits = with({
      {"proc/self/cgroup", "5:cpuset:/\n4:memory:/docker/x/job\n3:cpu,cpuacct:/docker/x/job\n0::/"},
      {"proc/self/mountinfo",
       "1 0 0:1 / /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
       "2 0 0:2 /docker/y /cg/other ro - cgroup cgroup rw,cpu,cpuacct\n"
       "3 0 0:2 /docker/x /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
       "4 0 0:3 /docker/x /cg/memory ro - cgroup cgroup rw,memory\n"
       "5 0 0:4 / /cg/unified rw - cgroup2 cgroup2 rw"},
      {"cg/other/cpu.cfs_quota_us", "1000"},
      {"cg/other/cpu.cfs_period_us", "100000"},
      {"cg/cpu/cpu.cfs_quota_us", "-1"},
      {"cg/cpu/cpu.cfs_period_us", "100000"},
      {"cg/cpu/job/cpu.cfs_quota_us", "100000"},
      {"cg/cpu/job/cpu.cfs_period_us", "50000"},
      {"cg/memory/memory.limit_in_bytes", "9223372036854771712"},
      {"cg/memory/memory.usage_in_bytes", "3000"},
      {"cg/memory/memory.stat",
       "inactive_file 1\nhierarchical_memory_limit 8000\ntotal_inactive_file 500"},
      {"cg/memory/job/memory.limit_in_bytes", "9223372036854771712"},
  });
  EXPECT_EQ(limits.core_quota(), 2);
  EXPECT_EQ(limits.memory_bytes(), 8000);
  EXPECT_EQ(limits.available_bytes(), 5500);

  with({{"proc/meminfo", "MemAvailable: 500 kB\nSwapFree: 100 kB"},
        {"cg/memory/memory.memsw.limit_in_bytes", "10000"},
        {"cg/memory/memory.memsw.usage_in_bytes", "3100"}});
  EXPECT_EQ(limits.available_bytes(), 7400);
}

TEST_F(ControlGroups, WhatCannotBeReadIsNoLimit) {
  const SystemLimits limits = with({{"proc/self/cgroup", "nonsense\n\n0::/"},
                                    {"proc/self/mountinfo", "\n2 1 0:2 / /cg rw - cgroup2 none rw"},
                                    {"cg/cpu.max", "100000 0"},
                                    {"cg/memory.max", ""}});
  EXPECT_GT(limits.core_quota(), 8192);
  EXPECT_EQ(limits.memory_bytes(), machine_bytes);
}

}  // namespace
}  // namespace ingot::runtime
