// Steps that treat real and complex arrays alike, and record nothing extra for real ones.
#pragma once

#include "core/dtype.hpp"
#include "ingot/elementwise.hpp"
#include "ingot/views.hpp"

namespace ingot::ops {

/// Unlike conj(), it gives a real array itself.
inline Array conjugate(const Array& a) { return is_complex(a.dtype()) ? conj(a) : a; }

/// The greater magnitude of the real and the imaginary part.
inline Array larger_part(const Array& x) {
  return is_complex(x.dtype()) ? maximum(abs(real(x)), abs(imag(x))) : abs(x);
}

/// Exact, unless the result is out of range.
inline Array times_power_of_two(const Array& x, const Array& exponent) {
  return is_complex(x.dtype()) ? make_complex(ldexp(real(x), exponent), ldexp(imag(x), exponent))
                               : ldexp(x, exponent);
}

}  // namespace ingot::ops
