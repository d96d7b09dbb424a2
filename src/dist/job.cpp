// Starting MPI, choosing a GPU, and ending the job so that no rank is left waiting.
#include "dist/job.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <limits>

#include "core/fail.hpp"
#include "core/float_mode.hpp"
#include "runtime/devices.hpp"
#include "runtime/os/environment.hpp"

namespace ingot::dist {
namespace {

/// It has no destructor, since it must outlive static objects.
struct Membership {
  Job* job = nullptr;
  bool has_started_mpi = false;
  /// Which a forked child does not share.
  pid_t process = 0;
};
constinit Membership membership;

std::optional<int> local_rank_from_launcher() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                           "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}) {
    const auto number = runtime::parse_count(runtime::environment_text(name).value_or(""));
    if (number && *number <= std::numeric_limits<int>::max()) return static_cast<int>(*number);
  }
  return {};
}

/// Before main and the program's globals, since arrays made ahead of any distributed call must be
/// on the rank's GPU too.
[[gnu::constructor(101)]] void prefer_gpu_of_local_rank() {
  if (const auto local_rank = local_rank_from_launcher()) runtime::prefer_gpu(*local_rank);
}

Device device_of_rank(const Communicator& ranks) {
  const int local_rank = ranks.on_this_machine().rank();
  runtime::prefer_gpu(local_rank_from_launcher().value_or(local_rank));
  Device device = Device::cpu();
  ranks.together([&] { device = default_device(); });
  return device;
}

bool mpi_says(int (*query)(int*)) {
  int answer = 0;
  query(&answer);
  return answer != 0;
}

bool is_mpi_ours_to_call() { return getpid() == membership.process && !mpi_says(MPI_Finalized); }

int world_fact(int (*query)(MPI_Comm, int*)) {
  int answer = 0;
  query(MPI_COMM_WORLD, &answer);
  return answer;
}

/// A rank that fails must not finalize, which would wait for ranks that are waiting for it.
void abort_other_ranks(int status) {
  if (!is_mpi_ours_to_call() || world_fact(MPI_Comm_size) == 1) return;
  std::cout.flush();
  std::fflush(nullptr);
  MPI_Abort(MPI_COMM_WORLD, status);
}

[[noreturn]] void report_uncaught_error() {
  std::string what = "std::terminate was called";
  try {
    if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
  } catch (const std::exception& error) {
    what = error.what();
  } catch (...) {
    what = "an exception that is no std::exception";
  }
  end_job(what);
}

void leave_job() { delete std::exchange(membership.job, nullptr); }

void leave_job_at_exit(int status, void* /*unused*/) {
  if (status != 0) abort_other_ranks(status);
  if (!is_mpi_ours_to_call()) return;
  leave_job();
  if (membership.has_started_mpi) MPI_Finalize();
}

/// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
void leave_job_at_finalize() {
  const auto on_delete = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*state*/) {
    leave_job();
    return int{MPI_SUCCESS};
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
}

void start_mpi() {
  const DefaultFloatMode float_mode;
  if (mpi_says(MPI_Finalized)) fail<ValueError>("dist::init: MPI has been finalized");
  if (membership.process != 0) return;
  if (!mpi_says(MPI_Initialized)) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    membership.has_started_mpi = true;
  }
  membership.process = getpid();
  leave_job_at_finalize();
  on_exit(leave_job_at_exit, nullptr);
  // A handler of the program's own stays.
  const std::terminate_handler earlier = std::set_terminate(nullptr);
  std::set_terminate(earlier == std::get_terminate() ? report_uncaught_error : earlier);
}

void join(MPI_Comm communicator) {
  if (membership.job != nullptr) {
    fail<ValueError>("dist::init: a communicator must be given before any other distributed call");
  }
  if (communicator == MPI_COMM_NULL || communicator == MPI_Comm{}) {
    fail<ValueError>("dist::init: the communicator is null");
  }
  start_mpi();
  membership.job = new Job(communicator);
}

}  // namespace

Job::Job(MPI_Comm communicator)
    : ranks_(communicator),
      device_(device_of_rank(ranks_)),
      host_channel_(make_mpi_channel(ranks_, Device::cpu())) {
  // Later, only some ranks may have anything to exchange.
  if (ranks_.size() > 1) connect();
}

void Job::connect() {
  device_channel_ = make_best_channel(ranks_, device_);
  // Handlers run in reverse, so this one comes before those that NCCL and CUDA have just added.
  on_exit(leave_job_at_exit, nullptr);
}

Channel& Job::channel(Device device) {
  if (device.is_cpu()) return *host_channel_;
  if (!device_channel_) connect();
  return *device_channel_;
}

Job& job() {
  if (membership.job == nullptr) join(MPI_COMM_WORLD);
  return *membership.job;
}

void end_job(std::string reason) {
  if (is_mpi_ours_to_call()) reason = fmt::format("rank {}: {}", world_fact(MPI_Comm_rank), reason);
  std::fprintf(stderr, "%s\n", reason.c_str());
  abort_other_ranks(EXIT_FAILURE);
  std::abort();
}

void init() { job(); }

#ifdef OPEN_MPI
void init(ompi_communicator_t* communicator) { join(communicator); }
#endif

void init(int communicator) {
  start_mpi();
  join(MPI_Comm_f2c(communicator));
}

int rank() { return job().rank(); }
int size() { return job().ranks().size(); }
Device device() { return job().device(); }
Transport transport() { return job().channel(device()).transport(); }
Traffic traffic() { return job().traffic; }

}  // namespace ingot::dist
