#include "runtime/os/affinity.hpp"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "runtime/os/environment.hpp"
#include "runtime/os/loader.hpp"

namespace ingot::runtime {
namespace {

/// Empty if the thread has ended. 0 is this one.
CoreMask cores_of_thread(pid_t thread) {
  CoreMask cores{};
  sched_getaffinity(thread, sizeof cores, cores.data());
  return cores;
}

/// These variables make GNU OpenMP pin the main thread as it loads, which is before Ingot does.
/// Its places are then the only record of the other cores.
void add_openmp_places(CoreMask& cores) {
  if (std::ranges::none_of(std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"},
                           [](const char* name) { return environment_text(name).has_value(); })) {
    return;
  }
  const DynamicLibrary openmp = loaded_library("libgomp.so.1");
  const auto count_places = openmp.find<int()>("omp_get_num_places");
  const auto count_cores = openmp.find<int(int)>("omp_get_place_num_procs");
  const auto list_cores = openmp.find<void(int, int*)>("omp_get_place_proc_ids");
  for (int place = 0; count_places != nullptr && place < count_places(); ++place) {
    std::vector<int> members(count_cores(place));
    list_cores(place, members.data());
    for (const int core : members) CPU_SET_S(core, sizeof cores, cores.data());
  }
}

/// Linux keeps a mask for each thread and none for the process, so this is their union.
CoreMask find_process_cores() {
  CoreMask cores = cores_of_thread(0);
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/self/task", error); task != end(task);
       task.increment(error)) {
    const auto thread = parse_count(task->path().filename().native());
    const CoreMask more = cores_of_thread(static_cast<pid_t>(thread.value_or(0)));
    CPU_OR_S(sizeof cores, cores.data(), cores.data(), more.data());
  }
  add_openmp_places(cores);
  return cores;
}

const CoreMask& process_cores() {
  static const CoreMask cores = find_process_cores();
  return cores;
}

// Before the program can pin its only thread.
[[maybe_unused]] const CoreMask& cores_from_the_start = process_cores();

}  // namespace

int process_core_count() {
  return std::max(1, CPU_COUNT_S(sizeof(CoreMask), process_cores().data()));
}

Unpinned::Unpinned() : own_(cores_of_thread(0)) {
  sched_setaffinity(0, sizeof(CoreMask), process_cores().data());
}

Unpinned::~Unpinned() { sched_setaffinity(0, sizeof own_, own_.data()); }

}  // namespace ingot::runtime
