#include "runtime/cache/compile_queue.hpp"

#include <mutex>
#include <system_error>
#include <thread>

#include "runtime/os/fresh_threads.hpp"
#include "runtime/os/thread_pool.hpp"
#include "runtime/os/thread_start.hpp"

namespace ingot::runtime {

bool CompileQueue::Job::try_to_begin() {
  State expected = State::queued;
  return state_.compare_exchange_strong(expected, State::running);
}

std::exception_ptr CompileQueue::Job::compile() noexcept {
  try {
    const auto start = std::chrono::steady_clock::now();
    code_ = compiler_.compile(source_);
    time_ = std::chrono::steady_clock::now() - start;
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

void CompileQueue::Job::end() {
  state_ = code_ ? State::succeeded : State::left_to_waiter;
  state_.notify_all();
}

const CompiledCode& CompileQueue::Job::await() {
  if (try_to_begin()) end();
  state_.wait(State::running);
  std::exception_ptr failure;
  if (!code_) run_on_fresh_threads(1, [&] { failure = compile(); });
  end();
  if (failure) std::rethrow_exception(failure);
  return code_.value();
}

CompileQueue::~CompileQueue() {
  std::unique_lock guard(mutex_);
  jobs_.clear();
  while (threads_ > 0) {
    guard.unlock();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    guard.lock();
  }
}

std::shared_ptr<CompileQueue::Job> CompileQueue::add(const codegen::Source& source) {
  auto job = std::make_shared<Job>(compiler_, source);
  const std::lock_guard guard(mutex_);
  jobs_.push_back(job);
  if (threads_ == thread_count()) return job;
  try {
    const ThreadStart start(1);
    std::thread([this] { serve(); }).detach();
    ++threads_;
  } catch (const std::system_error&) {
    // Whoever awaits the job compiles it.
  }
  return job;
}

/// Null, and the thread's last use of the queue, if there is no job left.
std::shared_ptr<CompileQueue::Job> CompileQueue::take() {
  const std::lock_guard guard(mutex_);
  while (!jobs_.empty()) {
    std::shared_ptr<Job> job = jobs_.front().lock();
    jobs_.pop_front();
    if (job && job->try_to_begin()) return job;
  }
  --threads_;
  return nullptr;
}

void CompileQueue::serve() {
  while (true) {
    // It begins a job only once nothing can hold it up, since a thread that holds either lock may
    // be waiting for that job.
    pass_through_loader();
    const ForkGuard no_fork;
    const std::shared_ptr<Job> job = take();
    if (!job) return;
    job->compile();
    job->end();
  }
}

}  // namespace ingot::runtime
