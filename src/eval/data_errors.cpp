#include "eval/data_errors.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <utility>
#include <vector>

#include "eval/host_wait.hpp"
#include "graph/lock.hpp"
#include "ingot/errors.hpp"
#include "ingot/evaluation.hpp"
#include "runtime/cuda/context.hpp"
#include "runtime/memory/stream_order.hpp"
#include "runtime/timestamp.hpp"

namespace ingot {
namespace evaluation {
namespace {

using graph::Submission;
using graph::TaintRef;

/// An event on a GPU that tells when the work up to `last` has ended.
struct Checkpoint {
  std::unique_ptr<runtime::Timestamp> event;
  Submission last;
};

/// Of one GPU. The graph's Lock guards it.
struct OpenTaints {
  /// In order of submission.
  std::vector<TaintRef> taints;
  /// For each stream, how many have come since its last checkpoint.
  std::map<int, int> unmarked;
  std::vector<Checkpoint> checkpoints;
  std::vector<Checkpoint> spare_checkpoints;

  template <class IsDone>
  void settle_if(IsDone is_done) {
    std::erase_if(taints, [&](const TaintRef& taint) {
      if (is_done(taint->origin())) taint->settle();
      return !taint->is_open();
    });
  }
  void settle_up_to(const Submission& last) {
    settle_if([&](const Submission& origin) { return origin.precedes(last); });
  }
};

/// Never destroyed, since global arrays outlive static destructors.
OpenTaints& open_taints(Device gpu) {
  static auto* const by_index = new std::map<int, OpenTaints>;
  return (*by_index)[gpu.index()];
}

uint64_t last_ticket = 0;

void throw_unless_none(DataError error) {
  if (error != DataError::none) throw_data_error(error);
}

}  // namespace

Submission submitted_so_far(Device device) {
  const int stream = runtime::current_stream(runtime::backend(device));
  const graph::Lock lock;
  return {device, stream, ++last_ticket};
}

TaintRef derive_taint(Device device, graph::Derivation derivation) {
  auto& [causes, old, overwrite, reports_again] = derivation;
  Submission origin = submitted_so_far(device);
  const graph::Lock lock;
  std::erase_if(causes, [](const auto& cause) { return !cause.taint || cause.taint->is_clear(); });
  if (old && old->is_clear()) old.reset();
  if (causes.empty() && (!old || !overwrite)) return old;
  const bool has_one_cause = std::ranges::all_of(causes, [&](const auto& cause) {
    return cause.taint == derivation.causes.front().taint && cause.taint->is_kept_by(cause.fate);
  });
  if (has_one_cause && !old && !overwrite && !reports_again) return causes.front().taint;

  const bool is_known =
      device.is_cpu() ||
      ((!old || !old->is_open()) &&
       std::ranges::none_of(causes, [](const auto& cause) { return cause.taint->is_open(); }));
  auto taint = std::make_shared<graph::Taint>(std::move(derivation), origin);
  if (is_known) {
    taint->settle();
    return taint->is_clear() ? nullptr : taint;
  }
  OpenTaints& open = open_taints(device);
  open.taints.push_back(taint);
  ++open.unmarked[origin.stream];
  return taint;
}

void settle_finished_work(Device device) {
  // An event costs about as much as a launch, so many launches share one.
  constexpr int taints_per_checkpoint = 128;
  if (device.is_cpu()) return;
  const Submission now = submitted_so_far(device);
  std::vector<Checkpoint> checkpoints;
  Checkpoint added;
  {
    const graph::Lock lock;
    OpenTaints& open = open_taints(device);
    if (open.unmarked[now.stream] < taints_per_checkpoint) return;
    open.unmarked[now.stream] = 0;
    checkpoints.swap(open.checkpoints);
    if (!open.spare_checkpoints.empty()) {
      added = std::move(open.spare_checkpoints.back());
      open.spare_checkpoints.pop_back();
    }
  }
  if (!added.event) added.event = runtime::backend(device).make_timestamp();
  added.event->record();
  added.last = now;
  checkpoints.push_back(std::move(added));

  for (Checkpoint& checkpoint : checkpoints) {
    const bool is_reached = checkpoint.event->is_reached();
    const graph::Lock lock;
    OpenTaints& open = open_taints(device);
    if (is_reached) open.settle_up_to(checkpoint.last);
    (is_reached ? open.spare_checkpoints : open.checkpoints).push_back(std::move(checkpoint));
  }
}

void throw_if_tainted(const TaintRef& taint) {
  if (!taint) return;
  throw_unless_none([&] {
    const graph::Lock lock;
    taint->settle();
    return taint->tell();
  }());
}

void throw_untold(const Submission& last) {
  throw_unless_none([&] {
    const graph::Lock lock;
    if (!last.device.is_cpu()) open_taints(last.device).settle_up_to(last);
    return graph::tell_published(last);
  }());
}

void synchronize_devices() {
  const uint64_t ticket = [] {
    const graph::Lock lock;
    return last_ticket;
  }();
  // A GPU that has failed must not keep the others from being waited for.
  std::exception_ptr failure;
  for (runtime::Backend* backend : runtime::active_backends()) {
    try {
      backend->synchronize();
    } catch (const DeviceError&) {
      failure = std::current_exception();
      continue;
    }
    const runtime::cuda::Context* context = backend->context();
    if (context == nullptr || context->is_inherited()) continue;
    const graph::Lock lock;
    open_taints(context->device()).settle_if([&](const Submission& origin) {
      return origin.ticket <= ticket;
    });
  }
  if (failure) std::rethrow_exception(failure);
  throw_unless_none([] {
    const graph::Lock lock;
    return graph::tell_published(std::nullopt);
  }());
}

}  // namespace evaluation

void synchronize() {
  const evaluation::HostCall call("synchronize");
  evaluation::wait_by(evaluation::synchronize_devices);
}

}  // namespace ingot
