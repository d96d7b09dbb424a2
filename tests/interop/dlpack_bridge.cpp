// Ingot for dlpack_peers.py. Each function takes ownership of the tensor that it is given.
#include <ingot/ingot.hpp>

using namespace ingot;

extern "C" {

/// A tensor over the same memory, with its axes reversed.
DLManagedTensorVersioned* transposed(DLManagedTensorVersioned* tensor) {
  return to_dlpack(from_dlpack(tensor).T());
}

/// A tensor over new memory.
DLManagedTensorVersioned* squared(DLManagedTensorVersioned* tensor) {
  const Array a = from_dlpack(tensor);
  return to_dlpack(a * a);
}

/// Whether the tensor could be written to.
bool double_in_place(DLManagedTensorVersioned* tensor) {
  try {
    Array a = from_dlpack(tensor);
    a += a;
    return true;
  } catch (const ValueError&) {
    return false;
  }
}

std::int64_t bytes_in_use() { return stats().bytes_in_use; }
}
