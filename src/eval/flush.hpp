// Evaluates on the program's behalf: so that one that never calls eval runs in bounded memory, and
// after every operation under INGOT_EAGER.
#pragma once

#include "graph/storage.hpp"
#include "ingot/array.hpp"

namespace ingot::evaluation {

/// Whether too much is pending beneath `node`, or is kept alive only by pending nodes.
/// Needs the graph's Lock.
bool is_flush_due(const graph::Node& node);

/// Whether the chain of pending nodes beneath the storage's node is as long as one may get.
bool is_cut_due(const graph::Storage& storage);

/// Evaluates enough that no flush is due for the storage of `a`.
void flush(const Array& a);
void flush_if_due(const Array& a);

/// Under INGOT_EAGER, runs a write to `a`, waits, and throws any error in the data.
void finish_if_eager(const Array& a);

}  // namespace ingot::evaluation
