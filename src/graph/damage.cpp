#include "graph/damage.hpp"

#include "core/dtype.hpp"
#include "graph/operation.hpp"
#include "graph/routine.hpp"
#include "graph/user_function.hpp"

namespace ingot::graph {

Damage fate_of_bad_position(Kind kind, uint8_t code, int input, Words parameters) {
  const auto passes_if = [](bool passes) {
    return passes ? Damage::bad_position : Damage::made_up;
  };
  switch (kind) {
    case Kind::view:
    case Kind::join:
    case Kind::extend: return Damage::bad_position;
    case Kind::offset: return passes_if(input == 0);
    case Kind::map: return passes_if(static_cast<Op>(code) == Op::where);
    case Kind::call: return passes_if(unpack_invocation(parameters).routine->passes_bad_positions);
    case Kind::gather:
      if (static_cast<Gather>(code) == Gather::for_write && input == 1) return Damage::harmless;
      return passes_if(static_cast<Gather>(code) == Gather::positions);
    case Kind::scatter: return input == 2 ? Damage::skipped_write : Damage::made_up;
    default: return Damage::made_up;
  }
}

DataError error_raised_by(Kind kind, uint8_t code, Dtype dtype, Words parameters) {
  if (kind == Kind::offset) return unpack_index_error(parameters);
  if ((kind == Kind::map && static_cast<Op>(code) == Op::user) ||
      (kind == Kind::reduce && static_cast<Reducer>(code) == Reducer::user)) {
    const bool divides = may_divide_by_zero(unpack_user_function(parameters));
    return divides ? DataError::user_division_by_zero : DataError::none;
  }
  const bool may_raise = kind == Kind::map && is_integer(dtype);
  return may_raise ? info(static_cast<Op>(code)).error : DataError::none;
}

}  // namespace ingot::graph
