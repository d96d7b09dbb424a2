#include "runtime/cuda/launch_queue.hpp"

#include <algorithm>
#include <mutex>

#include "codegen/cuda/grid_rows.hpp"
#include "core/fail.hpp"
#include "runtime/backend.hpp"

namespace ingot::runtime::cuda {
namespace {

/// Making a graph costs as much as several plain runs of its launches.
constexpr int sightings_before_graph = 3;
constexpr size_t most_sequences = 256;

std::array<unsigned, 3> grid_of(const KernelLaunch& launch) {
  const codegen::GridRows rows(launch.grid.blocks);
  return {static_cast<unsigned>(rows.length), static_cast<unsigned>(rows.count), 1};
}

std::array<unsigned, 3> block_of(const KernelLaunch& launch) {
  return {static_cast<unsigned>(launch.grid.threads), 1, 1};
}

struct KernelNode {
  explicit KernelNode(const KernelLaunch& launch)
      : arguments(const_cast<std::byte*>(launch.arguments.data())),
        parameters{.function = launch.function,
                   .grid = grid_of(launch),
                   .block = block_of(launch),
                   .parameters = &arguments} {}
  KernelNode(KernelNode&&) = delete;

  void* arguments;
  KernelNodeParameters parameters;
};

}  // namespace

Result launch_kernel(const Driver& driver, const KernelLaunch& launch, StreamHandle stream,
                     bool overlaps) {
  LaunchAttribute overlap{.id = LaunchAttributeId::programmatic_stream_serialization, .value = {1}};
  const LaunchConfig config{.grid = grid_of(launch),
                            .block = block_of(launch),
                            .stream = stream,
                            .attributes = overlaps ? &overlap : nullptr,
                            .attribute_count = overlaps ? 1U : 0U};
  void* parameter = const_cast<std::byte*>(launch.arguments.data());
  return driver.launch_kernel_ex(&config, launch.function, &parameter, nullptr);
}

void LaunchQueue::push(const KernelLaunch& launch, std::shared_ptr<const AwaitedFunction> awaited) {
  const std::lock_guard guard(mutex_);
  if (awaited) {
    awaited_.emplace_back(functions_.size(), std::move(awaited));
    awaits_functions_ = true;
  }
  functions_.push_back(launch.function);
  batch_.grids.push_back(launch.grid);
  batch_.arguments.insert(batch_.arguments.end(), launch.arguments.begin(), launch.arguments.end());
  batch_.starts.push_back(batch_.arguments.size());
  size_.store(functions_.size(), std::memory_order_release);
}

bool LaunchQueue::would_wait() {
  if (!awaits_functions()) return false;
  const std::lock_guard guard(mutex_);
  while (ready_count_ < awaited_.size() && awaited_[ready_count_].second->is_ready())
    ++ready_count_;
  return ready_count_ < awaited_.size();
}

void LaunchQueue::submit() {
  // They may be their kernels' last owners, and unloading one comes back here.
  decltype(awaited_) awaited;
  const std::lock_guard guard(mutex_);
  for (const auto& [number, function] : awaited_) functions_[number] = function->await();
  awaited.swap(awaited_);
  ready_count_ = 0;
  awaits_functions_ = false;
  if (failure_ == Result::success && (!awaited.empty() || !try_to_replay())) {
    for (size_t number = 0; number < functions_.size() && failure_ == Result::success; ++number) {
      failure_ = launch_kernel(driver_, held(number), stream_, overlaps_);
    }
  }
  if (failure_ != Result::success) {
    fail<DeviceError>(
        "cuLaunchKernelEx: {}; a kernel was lost, and this process cannot use its GPU again",
        driver_.describe(failure_));
  }
  functions_.clear();
  batch_.grids.clear();
  batch_.arguments.clear();
  batch_.starts.resize(1);
  size_.store(0, std::memory_order_release);
}

void LaunchQueue::forget(FunctionHandle function) {
  const std::lock_guard guard(mutex_);
  for (auto entry = sequences_.begin(); entry != sequences_.end();) {
    const bool has_function = std::ranges::count(entry->first, function) > 0;
    if (has_function) destroy_graph(entry->second);
    entry = has_function ? sequences_.erase(entry) : std::next(entry);
  }
}

LaunchQueue::Sequence& LaunchQueue::sequence_of_held() {
  Sequence& sequence = sequences_[functions_];
  sequence.last_use = ++submissions_;
  if (sequences_.size() > most_sequences) {
    const auto oldest = std::ranges::min_element(
        sequences_, {}, [](const auto& entry) { return entry.second.last_use; });
    destroy_graph(oldest->second);
    sequences_.erase(oldest);
  }
  return sequence;
}

bool LaunchQueue::try_to_replay() {
  if (functions_.size() < shortest_batch) return false;
  Sequence& sequence = sequence_of_held();
  const bool is_due =
      sequence.sightings < sightings_before_graph && ++sequence.sightings == sightings_before_graph;
  const bool is_ready =
      is_due ? try_to_build(sequence) : sequence.executable != nullptr && try_to_update(sequence);
  if (is_ready && driver_.graph_launch(sequence.executable, stream_) == Result::success) {
    sequence.batch = batch_;
    return true;
  }
  destroy_graph(sequence);
  return false;
}

/// Node by node, since other code may not wait for the device while a stream is being captured.
bool LaunchQueue::try_to_build(Sequence& sequence) {
  if (driver_.graph_create(&sequence.graph, 0) != Result::success) return false;
  sequence.nodes.resize(functions_.size());
  const bool overlaps = overlaps_ && driver_.graph_add_dependencies != nullptr;
  for (size_t number = 0; number < functions_.size(); ++number) {
    const KernelNode node(held(number));
    GraphNodeHandle* added = &sequence.nodes[number];
    const GraphNodeHandle* last = number > 0 && !overlaps ? added - 1 : nullptr;
    Result result = driver_.graph_add_kernel_node(added, sequence.graph, last,
                                                  last != nullptr ? 1 : 0, &node.parameters);
    if (result == Result::success && number > 0 && overlaps) {
      const ProgrammaticEdge edge;
      result = driver_.graph_add_dependencies(sequence.graph, added - 1, added, &edge, 1);
    }
    if (result != Result::success) return false;
  }
  return driver_.graph_instantiate(&sequence.executable, sequence.graph, 0) == Result::success;
}

bool LaunchQueue::try_to_update(Sequence& sequence) {
  for (size_t number = 0; number < functions_.size(); ++number) {
    const KernelLaunch launch = held(number);
    if (launch.grid.blocks == sequence.batch.grids[number].blocks &&
        std::ranges::equal(launch.arguments, sequence.batch.arguments_of(number))) {
      continue;
    }
    const KernelNode node(launch);
    if (driver_.graph_set_kernel_node(sequence.executable, sequence.nodes[number],
                                      &node.parameters) != Result::success) {
      return false;
    }
  }
  return true;
}

/// The driver lets a launch that is under way finish first.
void LaunchQueue::destroy_graph(Sequence& sequence) const {
  if (sequence.executable != nullptr) driver_.graph_exec_destroy(sequence.executable);
  if (sequence.graph != nullptr) driver_.graph_destroy(sequence.graph);
  sequence = {sequence.sightings, sequence.last_use};
}

}  // namespace ingot::runtime::cuda
