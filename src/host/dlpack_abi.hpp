// DLPack's structs: from the official header where version 1 is installed, else as declared here.
// A test compares the two.
#pragma once

#include <cstdint>

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

namespace ingot::dlpack {

inline constexpr uint32_t major_version = 1;
inline constexpr uint64_t read_only_flag = 1;

enum class DeviceType : int32_t { cpu = 1, cuda = 2, cuda_host = 3, cuda_managed = 13 };

enum class TypeCode : uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  floating = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
};

/// DLManagedTensorVersioned, with the same names for its members.
struct DeclaredTensor {
  struct Version {
    uint32_t major;
    uint32_t minor;
  };
  struct Device {
    int32_t device_type;
    int32_t device_id;
  };
  struct DataType {
    uint8_t code;
    uint8_t bits;
    uint16_t lanes;
  };
  struct Elements {
    void* data;
    Device device;
    int32_t ndim;
    DataType dtype;
    int64_t* shape;
    int64_t* strides;
    uint64_t byte_offset;
  };

  Version version;
  void* manager_ctx;
  void (*deleter)(DeclaredTensor* self);
  uint64_t flags;
  Elements dl_tensor;
};

#if defined(DLPACK_MAJOR_VERSION) && DLPACK_MAJOR_VERSION == 1
using Tensor = DLManagedTensorVersioned;
#else
using Tensor = DeclaredTensor;
#endif

}  // namespace ingot::dlpack
