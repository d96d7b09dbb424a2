#include "host/stored_value.hpp"

#include <array>

#include "eval/data_errors.hpp"
#include "eval/evaluate.hpp"
#include "eval/host_wait.hpp"
#include "graph/lock.hpp"
#include "runtime/memory/stream_order.hpp"

namespace ingot::host {

StoredValue::StoredValue(const graph::Storage& storage)
    : StoredValue(storage.device, [&] { return storage.node; }) {}

// It delegates so that the destructor runs if the evaluation throws.
StoredValue::StoredValue(Device device, const std::function<graph::NodeRef()>& find)
    : StoredValue() {
  const auto take_if_stored = [&] {
    const graph::Lock lock;
    if (!node_) node_ = find();
    if (node_->is_tainted()) taint_ = node_->taint;
    return !node_->is_pending();
  };
  while (!take_if_stored()) {
    evaluation::evaluate_nodes(device,
                               [&](std::vector<graph::NodeRef>& roots) { roots.push_back(node_); });
  }
}

StoredValue::~StoredValue() {
  if (!node_) return;
  const graph::Lock lock;
  node_ = {};
}

void StoredValue::note_overwritten(std::vector<int64_t> positions, Dtype dtype) const {
  graph::Derivation derivation{.old = taint_};
  derivation.overwrite = {{}, info(dtype).bytes, node_->bytes(), std::move(positions)};
  const graph::Lock lock;
  node_->taint = evaluation::derive_taint(memory().device(), std::move(derivation));
}

DataError StoredValue::spoiler() const {
  if (const graph::Lock lock; !taint_ || !taint_->may_spoil()) return DataError::none;
  settle_taint(memory(), taint_);
  return taint_->spoiler();
}

void StoredValue::check() const {
  settle_taint(memory(), taint_);
  evaluation::throw_if_tainted(taint_);
}

void check_together(const graph::Storage& first, const graph::Storage& second) {
  const auto is_tainted = [](const graph::Storage& storage) {
    const graph::Lock lock;
    return storage.node->is_tainted() && !storage.has_host_writes;
  };
  if (!is_tainted(first) || !is_tainted(second)) return;
  const std::array values{StoredValue(first), StoredValue(second)};
  for (const StoredValue& value : values) settle_taint(value.memory(), value.taint());
  evaluation::throw_if_tainted(
      evaluation::derive_taint(first.device, {{{values[0].taint()}, {values[1].taint()}}}));
}

void settle_taint(const Allocation& memory, const graph::TaintRef& taint) {
  if (!taint) return;
  if (const graph::Lock lock; !taint->is_open()) return;
  if (runtime::has_side_streams) runtime::await_uses(memory, Allocation::Access::read);
  evaluation::wait_for_stream(runtime::backend(memory.device()));
  const graph::Lock lock;
  taint->settle();
}

}  // namespace ingot::host
