#include "runtime/cuda/launch_queue.hpp"

#include <algorithm>
#include <mutex>

#include "codegen/cuda/grid_rows.hpp"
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

void LaunchQueue::push(const KernelLaunch& launch) {
  const std::lock_guard guard(mutex_);
  functions_.push_back(launch.function);
  batch_.grids.push_back(launch.grid);
  batch_.arguments.insert(batch_.arguments.end(), launch.arguments.begin(), launch.arguments.end());
  batch_.starts.push_back(batch_.arguments.size());
  size_.store(functions_.size(), std::memory_order_release);
}

void LaunchQueue::submit() {
  const std::lock_guard guard(mutex_);
  if (failure_ == Result::success && !try_to_replay()) {
    for (size_t number = 0; number < functions_.size() && failure_ == Result::success; ++number) {
      failure_ = launch_kernel(driver_, held(number), stream_, overlaps_);
    }
  }
  driver_.check(failure_, "cuLaunchKernelEx");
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
      is_due ? try_to_capture(sequence) : sequence.executable != nullptr && try_to_update(sequence);
  if (is_ready && driver_.graph_launch(sequence.executable, stream_) == Result::success) {
    sequence.batch = batch_;
    return true;
  }
  destroy_graph(sequence);
  return false;
}

/// A capture, unlike a graph built node by node, keeps the overlap of each kernel with the last.
bool LaunchQueue::try_to_capture(Sequence& sequence) {
  const auto succeeds = [](Result result) { return result == Result::success; };
  if (capture_stream_ == nullptr &&
      !succeeds(driver_.stream_create(&capture_stream_, stream_non_blocking))) {
    return false;
  }
  if (!succeeds(driver_.stream_begin_capture(capture_stream_, CaptureMode::relaxed))) return false;
  for (size_t number = 0; number < functions_.size(); ++number) {
    CaptureStatus status{};
    const GraphNodeHandle* last = nullptr;
    size_t count = 0;
    if (!succeeds(launch_kernel(driver_, held(number), capture_stream_, overlaps_)) ||
        !succeeds(driver_.stream_get_capture_info(capture_stream_, &status, nullptr, nullptr, &last,
                                                  &count)) ||
        count != 1) {
      break;
    }
    sequence.nodes.push_back(*last);
  }
  return succeeds(driver_.stream_end_capture(capture_stream_, &sequence.graph)) &&
         sequence.nodes.size() == functions_.size() &&
         succeeds(driver_.graph_instantiate(&sequence.executable, sequence.graph, 0));
}

bool LaunchQueue::try_to_update(Sequence& sequence) {
  for (size_t number = 0; number < functions_.size(); ++number) {
    const KernelLaunch launch = held(number);
    if (launch.grid.blocks == sequence.batch.grids[number].blocks &&
        std::ranges::equal(launch.arguments, sequence.batch.arguments_of(number))) {
      continue;
    }
    void* parameter = const_cast<std::byte*>(launch.arguments.data());
    const KernelNodeParameters node{.function = launch.function,
                                    .grid = grid_of(launch),
                                    .block = block_of(launch),
                                    .parameters = &parameter};
    if (driver_.graph_set_kernel_node(sequence.executable, sequence.nodes[number], &node) !=
        Result::success) {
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
