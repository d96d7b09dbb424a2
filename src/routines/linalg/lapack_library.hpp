// The LAPACK that comes with the system's BLAS, by its Fortran interface.
#pragma once

#include <array>

#include "routines/matmul/blas_library.hpp"

namespace ingot::routines {

struct Lapack {
  /// For float32, float64, complex64 and complex128.
  using Family = std::array<void (*)(), 4>;

  /// Null if the BLAS has none with 32-bit integers. It throws as BlasLibrary::instance() does.
  static const Lapack* instance();

  BlasLibrary& blas;
  Family getrf, getrf2, trsm, potrf, geqrf, orgqr, syevd, gesdd, geev;
};

}  // namespace ingot::routines
