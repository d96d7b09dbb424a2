// A loop for each row of the table of operations, in each dtype that the row computes in.
#include "core/fail.hpp"
#include "graph/operation_table.hpp"
#include "interpreter/lanewise.hpp"
#include "runtime_kernels/complex.hpp"
#include "runtime_kernels/math.hpp"
#include "runtime_kernels/samplers.hpp"
#include "schedule/cpu_mapping.hpp"
#include "schedule/half_arithmetic.hpp"

namespace ingot::kernel::op {
/// The table has a row for it, though no loop calls it.
void user();
}  // namespace ingot::kernel::op

namespace ingot::interpreter {
namespace {

using graph::Op;

template <Op op>
struct Operation;

#define INGOT_OPERATION(name, ...)                             \
  template <>                                                  \
  struct Operation<Op::name> {                                 \
    template <class... T>                                      \
    static INGOT_INLINE auto of(T... x) {                      \
      return kernel::op::name(x...);                           \
    }                                                          \
    template <class Out, class... T>                           \
    static INGOT_INLINE void at(int64_t i, Out* out, T... x) { \
      out[i] = of(x...);                                       \
    }                                                          \
  };
#include "ingot/elementwise.def"

template <Op op, bool is_vectorised, class... T>
Loop loop_over() {
  using Each = Lanewise<Operation<op>, decltype(Operation<op>::of(T()...)), T...>;
  if constexpr (is_vectorised) {
    return Each::vectorised();
  } else {
    return Each::scalar;
  }
}

/// `dtype` is that of the operands.
template <Op op, Dtype dtype>
Loop loop_of_row() {
  using T = ElementType<dtype>;
  constexpr graph::OpInfo row = graph::operation_table::rows[static_cast<size_t>(op)];
  // Of the math functions, only single instructions are vectorised: most others call the C library.
  constexpr bool is_instruction = row.needs_math && row.cost <= 8 && is_floating(dtype);
  constexpr bool is_vectorised = !is_half(dtype) && (!row.needs_math || is_instruction);
  if constexpr (op == Op::cast || op == Op::bitcast || op == Op::user ||
                !row.rule.computes_in(dtype) ||
                (row.is_vector_math && schedule::has_vector_function(op, dtype)) ||
                (is_half(dtype) && !schedule::stays_half(op) && op != Op::add)) {
    return nullptr;
  } else if constexpr (op == Op::where) {
    return loop_over<op, true, bool, T, T>();
  } else if constexpr (op == Op::ldexp) {
    return loop_over<op, false, T, kernel::i64>();
  } else if constexpr (row.arity == 1) {
    return loop_over<op, is_vectorised, T>();
  } else if constexpr (row.arity == 2) {
    return loop_over<op, is_vectorised, T, T>();
  } else {
    return loop_over<op, is_vectorised, T, T, T>();
  }
}

template <Op op>
constexpr auto loops_of_row = for_each_dtype<Loop (*)()>([]<Dtype dtype> {
  return loop_of_row<op, dtype>;
});

Loop loop_of(Op op, Dtype dtype) {
  static constexpr std::array table{
#define INGOT_OPERATION(name, ...) loops_of_row<Op::name>,
#include "ingot/elementwise.def"
  };
  return table[static_cast<size_t>(op)][static_cast<size_t>(dtype)]();
}

/// Of a complex number and a real one.
template <class T>
Loop mixed_loop(Op op, bool is_first_complex) {
  using Z = kernel::Complex<T>;
  if (op == Op::divide) return loop_over<Op::divide, true, Z, T>();
  return is_first_complex ? loop_over<Op::multiply, true, Z, T>()
                          : loop_over<Op::multiply, true, T, Z>();
}

Loop math_loop(Op op, Dtype dtype) {
  const int level = processor_level();
  return (level == 4 ? avx512_math_loop : level == 3 ? avx2_math_loop : plain_math_loop)(op, dtype);
}

Loop find_loop(const schedule::Kernel& kernel, const schedule::Value& value) {
  const Op op = value.op();
  const auto dtype_of = [&](int input) { return kernel.values[value.inputs[input]].dtype; };
  if (op == Op::cast) return cast_loop(dtype_of(0), value.dtype);
  if (op == Op::bitcast) return cast_loop(value.dtype, value.dtype);
  if ((op == Op::multiply || op == Op::divide) && dtype_of(0) != dtype_of(1)) {
    const auto mixed = value.dtype == complex64 ? mixed_loop<float> : mixed_loop<double>;
    return mixed(op, is_complex(dtype_of(0)));
  }
  if (schedule::is_vector_math(value)) return math_loop(op, value.dtype);
  const bool has_own_dtype = info(op).rule.result == graph::DtypeRule::Result::same;
  return loop_of(op, has_own_dtype ? value.dtype : dtype_of(0));
}

}  // namespace

Loop operation_loop(const schedule::Kernel& kernel, const schedule::Value& value) {
  const Loop loop = find_loop(kernel, value);
  ensure(loop != nullptr, "an operation's operands have dtypes that its row computes in");
  return loop;
}

Loop addition_loop(Dtype dtype) { return loop_of(Op::add, dtype); }

}  // namespace ingot::interpreter
