// Evaluates on the program's behalf: so that one that never calls eval runs in bounded memory, and
// after every operation under INGOT_EAGER.
#pragma once

#include "record/upcalls.hpp"

namespace ingot::evaluation {

/// Whether so much is pending beneath the storage's node that it is time to cut.
bool is_cut_due(const graph::Storage& storage);

void flush_if_due(const Array& a);

/// Runs the small readers of large orphans that have outlasted an evaluation. A loop that reads its
/// state on each turn, and logs a part of it, then does not keep every turn's state.
void free_lasting_orphans(Device device);

/// Under INGOT_EAGER, runs a write to `a`, waits, and throws any error in the data.
void finish_if_eager(const Array& a);

}  // namespace ingot::evaluation
