#include "interpreter/math_loops.hpp"

namespace ingot::interpreter {

Loop plain_math_loop(graph::Op op, Dtype dtype) { return math_loop_of(op, dtype); }

}  // namespace ingot::interpreter
