// The exceptions that Ingot throws. Each message names the operation and its operands.
#pragma once

#include <stdexcept>

namespace ingot {

/// The base of all the others.
struct Error : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Shapes that do not fit, or too many dimensions or elements.
struct ShapeError : Error {
  using Error::Error;
};

/// A dtype that the operation does not take.
struct TypeError : Error {
  using Error::Error;
};

/// An index or an axis out of range.
struct IndexError : Error {
  using Error::Error;
};

/// Any other bad argument.
struct ValueError : Error {
  using Error::Error;
};

/// Integer division by zero, thrown by each read of the result.
struct ZeroDivisionError : Error {
  using Error::Error;
};

/// A singular, indefinite or unconverged matrix, thrown by each read of the result.
struct LinAlgError : Error {
  using Error::Error;
};

/// Every array keeps its value, so the same evaluation can be tried again.
struct OutOfMemory : Error {
  using Error::Error;
};

/// Every array keeps its value, so the same evaluation can be tried again.
struct CompileError : Error {
  using Error::Error;
};

/// A device that is missing or has failed, or arrays on different devices.
struct DeviceError : Error {
  using Error::Error;
};

/// A file that cannot be read or written, or is malformed.
struct IoError : Error {
  using Error::Error;
};

}  // namespace ingot
