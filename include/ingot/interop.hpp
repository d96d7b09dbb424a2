// Arrays over memory that other code uses too. Nothing here copies elements.
//
// Shared memory never moves, and Ingot submits its writes to it at the call. Other code may write
// to it only when no pending result reads it; Array::data() makes that so.
#pragma once

#include <functional>

#include "ingot/array.hpp"

/// Defined by <dlpack/dlpack.h>, from version 1.0.
struct DLManagedTensorVersioned;

namespace ingot {

/// An array over the row-major elements at `data`, an address on `device` of any alignment.
/// `release` is called once, when Ingot and the device are done with them, and must not throw.
/// It runs on the thread that lets go last, outside Ingot's locks, so it may use CUDA or Python.
/// If wrap itself throws, it is never called. A GPU's own memory wraps only on that GPU, pinned or
/// managed memory anywhere. An element `a(i)` does not keep the memory alive.
Array wrap(void* data, const Shape& shape, Dtype dtype, Device device,
           std::function<void()> release = {});

/// The same with `strides`, which count elements and may be negative. `data` is the address of the
/// first element. If two elements share an address, the array is read-only.
Array wrap(void* data, const Shape& shape, const Shape& strides, Dtype dtype, Device device,
           std::function<void()> release = {});

/// An array over the tensor's memory. It takes ownership: the deleter is called once, when Ingot is
/// done with the memory, or at once if the tensor is refused. Pinned memory counts as the CPU's
/// and managed memory as a GPU's. The read-only flag makes a read-only array.
Array from_dlpack(DLManagedTensorVersioned* tensor);

/// A tensor over the array's memory, which lives until the caller calls its deleter. As data()
/// does, it evaluates the array and all that reads it, and waits. PyTorch refuses negative strides.
DLManagedTensorVersioned* to_dlpack(const Array& a);

}  // namespace ingot
