#include "routines/matmul/blas_library.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <memory>
#include <optional>
#include <vector>

#include "core/fail.hpp"
#include "runtime/cpu/parts.hpp"
#include "runtime/memory/host_room.hpp"
#include "runtime/os/environment.hpp"
#include "runtime/os/exit_gate.hpp"
#include "runtime/os/fork.hpp"
#include "runtime/os/thread_pool.hpp"
#include "runtime/os/thread_start.hpp"

namespace ingot::routines {
namespace {

/// OpenBLAS maps this much for each thread in it. If that fails it tries for ever, or exits.
constexpr int64_t blas_buffer_bytes = int64_t{129} << 20;
constexpr int64_t blas_code_bytes = int64_t{64} << 20;

/// The answers of openblas_get_parallel().
enum class OpenblasBuild { serial, pthreads, openmp };

constinit runtime::ExitGate blas_gate;

/// OpenBLAS's own destructor hangs or crashes beside a product. This one comes before it, and after
/// those of the program's globals, which may wait for threads that multiply.
[[gnu::destructor(101)]] void end_products() { blas_gate.close(); }

[[noreturn]] void fail_for_blas_room(int64_t bytes) {
  fail<OutOfMemory>(
      "matmul: no room for the {} of address space that BLAS takes; raise ulimit -v, or use fewer "
      "threads by OMP_NUM_THREADS",
      runtime::format_bytes(bytes));
}

/// How many threads OpenBLAS prepares for as it loads.
int initial_blas_threads() {
  const int cores = runtime::process_core_count();
  return std::min(cores, runtime::thread_setting("OPENBLAS_NUM_THREADS")
                             .value_or(runtime::thread_setting("OMP_NUM_THREADS").value_or(cores)));
}

/// Its table of buffers has a fixed size.
int most_openblas_threads(std::string_view configuration) {
  constexpr std::string_view label = "MAX_THREADS=";
  const size_t found = configuration.find(label);
  if (found == std::string_view::npos) return INT_MAX;
  return std::max(1, std::atoi(&configuration[found + label.size()]));
}

}  // namespace

/// Changes a setting, if the library has it, while it lives.
class BlasLibrary::Override {
 public:
  Override(const Setting& setting, int value)
      : outer_(setting.get != nullptr ? setting.get() : value),
        set_(outer_ != value ? setting.set : nullptr) {
    if (set_ != nullptr) set_(value);
  }
  Override(Override&&) = delete;
  ~Override() {
    if (set_ != nullptr) set_(outer_);
  }

 private:
  int outer_;
  void (*set_)(int);
};

/// Keeps this thread's calls on this thread.
class BlasLibrary::OneThread {
 public:
  explicit OneThread(const BlasLibrary& library)
      : threads_(library.openmp_threads_, 1),
        levels_(library.openmp_levels_, 0),  // BLIS asks for a team of a size of its own.
        exchange_mkl_threads_(library.exchange_mkl_threads_),
        mkl_threads_(exchange_mkl_threads_ != nullptr ? exchange_mkl_threads_(1) : 0) {}
  OneThread(OneThread&&) = delete;
  ~OneThread() {
    if (exchange_mkl_threads_ != nullptr) exchange_mkl_threads_(mkl_threads_);
  }

 private:
  Override threads_;
  Override levels_;
  int (*exchange_mkl_threads_)(int);
  int mkl_threads_;
};

/// Counts a run in while it lives. OpenBLAS has one count of threads for the whole process, which
/// is `team` for as long as there is a run. So a run with a team has the library to itself.
class BlasLibrary::Admission {
 public:
  Admission(BlasLibrary& library, int callers, int team = 1) : library_(library) {
    std::unique_lock guard(library.mutex_);
    while (!has_room(callers, team)) {
      if (library.runs_ == 0) fail_for_blas_room(std::max(callers, team) * blas_buffer_bytes);
      library.run_ended_.wait(guard);
    }
    library.helpers_ = std::max(library.helpers_, callers - 1);
    library.own_threads_ = std::max(library.own_threads_, team - 1);
    library.is_exclusive_ = team > 1;
    if (library.runs_++ == 0) library.programs_openblas_threads_ = exchange_threads(team);
  }
  Admission(Admission&&) = delete;
  ~Admission() {
    const std::lock_guard guard(library_.mutex_);
    if (--library_.runs_ == 0) {
      library_.helpers_ = 0;
      exchange_threads(library_.programs_openblas_threads_);
    }
    library_.run_ended_.notify_all();
  }

 private:
  bool has_room(int callers, int team) {
    // Two teams of a library's own threads would spin on each other's cores.
    if (library_.runs_ > 0 && (library_.has_own_threads() || library_.is_exclusive_ || team > 1)) {
      return false;
    }
    const int inside = library_.runs_ + std::max(library_.helpers_ + 1, callers);
    const int held = library_.own_threads_;
    return inside <= library_.capacity_ &&
           library_.try_to_reserve_buffers(inside + std::max(held, team - 1),
                                           library_.runs_ + library_.helpers_ + held);
  }

  int exchange_threads(int count) const {
    const Setting& threads = library_.openblas_threads_;
    const int old = threads.get != nullptr ? threads.get() : count;
    if (old != count) threads.set(count);
    return old;
  }

  BlasLibrary& library_;
};

BlasLibrary* BlasLibrary::instance() {
  // A child would wait for ever for a load that it found half done.
  const runtime::ForkGuard no_fork;
  static BlasLibrary* const library = find();
  return library;
}

BlasLibrary* BlasLibrary::find() {
  if (const auto chosen = runtime::environment_text("INGOT_CBLAS")) {
    if (*chosen == "none") return nullptr;
    if (BlasLibrary* library = load(*chosen)) return library;
    fail<ValueError>("INGOT_CBLAS: '{}' is neither 'none' nor a library that has CBLAS", *chosen);
  }
  for (const char* name : {"libopenblas.so.0", "libmkl_rt.so.3", "libmkl_rt.so.2",
                           "libflexiblas.so.3", "libblis.so.4", "libcblas.so.3", "libblas.so.3"}) {
    if (BlasLibrary* library = load(name)) return library;
  }
  return nullptr;
}

BlasLibrary* BlasLibrary::load(const std::string& name) {
  if (!runtime::DynamicLibrary::exists(name)) return nullptr;
  const std::vector<runtime::DynamicLibrary> programs_own = runtime::DynamicLibrary::all_loaded();
  const int threads = runtime::loaded_library(name) ? 0 : initial_blas_threads();
  const int64_t bytes =
      blas_code_bytes + threads * (blas_buffer_bytes + runtime::thread_stack_bytes());
  if (!runtime::make_address_room(bytes)) fail_for_blas_room(bytes);

  // It may start threads, and its OpenMP may pin this one.
  const runtime::ThreadStart start(0);
  const runtime::DynamicLibrary file(name);
  for (const char* function : {"cblas_sgemm", "cblas_dgemm", "cblas_cgemm", "cblas_zgemm"}) {
    if (file.find<void()>(function) == nullptr) return nullptr;
  }
  std::unique_ptr<BlasLibrary> library(new BlasLibrary(file));
  library->stop_threads_unless_in(programs_own);
  // OpenBLAS stops its threads at a fork, and a product must not start them again meanwhile.
  runtime::ForkLock::precede_other_handlers();

  // MKL loads most of itself at its first call. A worker cannot while this thread opens a plugin.
  library->run(1, [&](int64_t /*index*/) {
    const float one = 1;
    float product = 0;
    library->sgemm(row_major, no_transpose, no_transpose, 1, 1, 1, 1, &one, 1, &one, 1, 0, &product,
                   1);
  });
  return library.release();
}

BlasLibrary::BlasLibrary(const runtime::DynamicLibrary& library)
    : sgemm(library.find<Gemm<float>>("cblas_sgemm")),
      dgemm(library.find<Gemm<double>>("cblas_dgemm")),
      cgemm(library.find<Gemm<const void*>>("cblas_cgemm")),
      zgemm(library.find<Gemm<const void*>>("cblas_zgemm")),
      library_(library),
      most_callers_(runtime::thread_count()),
      openmp_threads_{control<int()>("omp_get_max_threads"),
                      control<void(int)>("omp_set_num_threads")},
      openmp_levels_{control<int()>("omp_get_max_active_levels"),
                     control<void(int)>("omp_set_max_active_levels")},
      exchange_mkl_threads_(control<int(int)>("MKL_Set_Num_Threads_Local")) {
  const auto build = control<OpenblasBuild()>("openblas_get_parallel");
  if (build == nullptr) {
    // BLIS with pthreads starts a spinning team for each caller, if a variable asks for one.
    const int team = runtime::thread_setting("BLIS_NUM_THREADS")
                         .value_or(runtime::thread_setting("OMP_NUM_THREADS").value_or(1));
    if (has_own_threads()) most_callers_ = std::max(most_callers_ / team, 1);
    return;
  }
  // A build with no threads has no locks either.
  capacity_ = build() == OpenblasBuild::serial
                  ? 1
                  : most_openblas_threads(control<const char*()>("openblas_get_config")());
  most_callers_ = std::min({most_callers_, capacity_,
                            runtime::thread_setting("OPENBLAS_NUM_THREADS").value_or(INT_MAX)});
  if (build() == OpenblasBuild::pthreads) {
    openblas_threads_ = {control<int()>("openblas_get_num_threads"),
                         control<void(int)>("openblas_set_num_threads")};
  }
}

/// FlexiBLAS opens the library that does its work privately, so the controls are sought in every
/// other BLAS that is loaded.
template <class Function>
Function* BlasLibrary::control(const char* name) const {
  const auto is_flexiblas = [](const runtime::DynamicLibrary& library) {
    return library.find<int()>("flexiblas_get_num_threads") != nullptr;
  };
  if (!is_flexiblas(library_)) return library_.find<Function>(name);
  for (const runtime::DynamicLibrary& library : runtime::DynamicLibrary::all_loaded()) {
    if (is_flexiblas(library) || library.find<void()>("sgemm_") == nullptr) continue;
    if (Function* function = library.find<Function>(name)) return function;
  }
  return nullptr;
}

bool BlasLibrary::has_own_threads() const {
  return openblas_threads_.set == nullptr && openmp_threads_.set == nullptr &&
         exchange_mkl_threads_ == nullptr;
}

/// Those that OpenBLAS has just started would only hold buffers. And a fork that is already waiting
/// skips its new handler, so the child would take them for alive.
void BlasLibrary::stop_threads_unless_in(std::span<const runtime::DynamicLibrary> programs_own) {
  constexpr const char* name = "blas_thread_shutdown_";
  const auto shut_down = control<int()>(name);
  const auto has_it = [&](const runtime::DynamicLibrary& other) {
    return other.find<int()>(name) == shut_down;
  };
  if (shut_down == nullptr || std::ranges::any_of(programs_own, has_it)) return;
  const runtime::ExitGate::Pass pass(blas_gate);
  if (!pass.is_granted()) return;
  if (openblas_threads_.set != nullptr) openblas_threads_.set(1);
  shut_down();
  has_stopped_threads_ = true;
}

/// OpenBLAS keeps each buffer that it has mapped, so this is the one place where it maps any.
/// Other threads may hold `in_use` of them meanwhile, and so many more may be mapped.
bool BlasLibrary::try_to_reserve_buffers(int count, int in_use) {
  if (count <= reserved_buffers_) return true;
  if (!runtime::make_address_room((count + in_use - reserved_buffers_) * blas_buffer_bytes)) {
    return false;
  }
  const auto take = control<void*(int)>("blas_memory_alloc");
  const auto give_back = control<void(void*)>("blas_memory_free");
  std::vector<std::unique_ptr<void, void (*)(void*)>> held;
  while (take != nullptr && std::ssize(held) < count) held.emplace_back(take(0), give_back);
  reserved_buffers_ = count;
  return true;
}

void BlasLibrary::run(int64_t count, const std::function<void(int64_t)>& task) {
  const runtime::ForkGuard no_fork;
  const runtime::ExitGate::Pass pass(blas_gate);
  while (!pass.is_granted()) pause();  // The process is about to end.
  const auto callers = static_cast<int>(std::min<int64_t>(count, most_callers_));
  const Admission admission(*this, callers);
  // Where the whole pool may call, it evens out the tasks by itself.
  const int64_t parts = most_callers_ == runtime::thread_count() ? count : callers;
  runtime::for_each_part(count, parts, [&](int64_t /*part*/, int64_t begin, int64_t end) {
    const OneThread one_thread(*this);
    for (int64_t index = begin; index < end; ++index) task(index);
  });
}

void BlasLibrary::run_on_own_threads(const std::function<void()>& task) {
  const int team = has_stopped_threads_ && openblas_threads_.set != nullptr ? most_callers_ : 1;
  if (team == 1) return run(1, [&](int64_t /*index*/) { task(); });
  const runtime::ForkGuard no_fork;
  const runtime::ExitGate::Pass pass(blas_gate);
  while (!pass.is_granted()) pause();
  std::optional<Admission> admission;
  {
    // The library starts its threads when their number is set.
    const runtime::ThreadStart start(team);
    admission.emplace(*this, 1, team);
  }
  task();
}

}  // namespace ingot::routines
