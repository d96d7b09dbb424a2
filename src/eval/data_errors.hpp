// Following data errors to the host: which taints are still open, and what a read or a wait throws.
#pragma once

#include <optional>

#include "graph/taint.hpp"
#include "runtime/backend.hpp"

namespace ingot::evaluation {

/// The point after all that has been submitted to this thread's stream.
graph::Submission submitted_so_far(Device device);

/// The taint of a value whose work has just been submitted to this thread's stream.
graph::TaintRef derive_taint(Device device, graph::Derivation derivation);

/// Keeps the open taints few in a program that never waits. Call it before work that may derive
/// one, without the graph's Lock.
void settle_finished_work(Device device);

// These three throw. Call them without the graph's Lock.

/// For a read of a value that is complete. `taint` may be null.
void throw_if_tainted(const graph::TaintRef& taint);

/// For a wait that has seen the work up to `last` end: throws an error of it that is untold.
void throw_untold(const graph::Submission& last);

/// Waits for every device, and throws an error that is untold.
void synchronize_devices();

}  // namespace ingot::evaluation
