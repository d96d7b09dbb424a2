// Finding and loading the system's CBLAS, and calling it safely however it was built.
//
// A library's own threads keep the floating-point mode and the cores of whoever started them, and
// OpenMP's hang in a forked child. So the library is held to one thread, and Ingot's share the
// work. Only a large factorisation, which they cannot share, gets the library's.
#pragma once

#include <climits>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>
#include <string>

#include "runtime/os/loader.hpp"

namespace ingot::routines {

class BlasLibrary {
 public:
  // The values of cblas.h.
  static constexpr int row_major = 101;
  static constexpr int no_transpose = 111;
  static constexpr int transpose = 112;

  /// Real factors are passed by value, and complex ones by address. Each integer has a register or
  /// a stack slot to itself, so 64 bits suit the libraries that read 32 too.
  template <class Factor>
  using Gemm = void(int order, int transpose_a, int transpose_b, int64_t rows, int64_t columns,
                    int64_t depth, Factor alpha, const void* a, int64_t leading_a, const void* b,
                    int64_t leading_b, Factor beta, void* c, int64_t leading_c);

  /// Null if none is installed. The first call loads it for ever, or throws OutOfMemory.
  static BlasLibrary* instance();

  const runtime::DynamicLibrary& file() const { return library_; }

  /// How many threads share one product.
  int most_callers() const { return most_callers_; }
  /// Whether it may share a large product among threads that cannot be turned off.
  bool has_own_threads() const;

  /// Calls `task(index)`, which may use the functions below, for each index below `count`. It waits
  /// for other runs only if the library has no room for both. Throws OutOfMemory.
  void run(int64_t count, const std::function<void(int64_t)>& task);

  /// Calls `task` with no other run beside it. OpenBLAS may use most_callers() threads of its own
  /// meanwhile, if they are pthreads, which survive a fork, and the program did not start them.
  /// Throws OutOfMemory.
  void run_on_own_threads(const std::function<void()>& task);

  Gemm<float>* const sgemm;
  Gemm<double>* const dgemm;
  Gemm<const void*>* const cgemm;
  Gemm<const void*>* const zgemm;

 private:
  /// A number that governs the library's threads.
  struct Setting {
    int (*get)() = nullptr;
    void (*set)(int) = nullptr;
  };
  class Override;
  class OneThread;
  class Admission;

  explicit BlasLibrary(const runtime::DynamicLibrary& library);
  static BlasLibrary* find();
  static BlasLibrary* load(const std::string& name);

  template <class Function>
  Function* control(const char* name) const;
  void stop_threads_unless_in(std::span<const runtime::DynamicLibrary> programs_own);
  bool try_to_reserve_buffers(int count, int in_use);

  runtime::DynamicLibrary library_;
  /// How many threads may be in the library at once.
  int capacity_ = INT_MAX;
  int most_callers_;
  /// Whether its threads are stopped, so that Ingot would be the one to start them.
  bool has_stopped_threads_ = false;
  /// For the whole process.
  Setting openblas_threads_;
  // For the calling thread.
  Setting openmp_threads_;
  Setting openmp_levels_;
  int (*exchange_mkl_threads_)(int) = nullptr;

  /// It guards what follows.
  std::mutex mutex_;
  std::condition_variable run_ended_;
  int runs_ = 0;
  /// The most workers that help one of those runs. The pool helps one at a time.
  int helpers_ = 0;
  int programs_openblas_threads_ = 1;
  int reserved_buffers_ = 0;
  /// The library's own threads that were started for a run. Each keeps a buffer.
  int own_threads_ = 0;
  bool is_exclusive_ = false;
};

}  // namespace ingot::routines
