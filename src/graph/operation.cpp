#include "graph/operation_table.hpp"

namespace ingot::graph {

const OpInfo& info(Op op) { return operation_table::rows[static_cast<size_t>(op)]; }

}  // namespace ingot::graph
