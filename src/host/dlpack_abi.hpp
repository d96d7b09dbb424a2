// DLPack 1's structs, declared here since Debian's header is too old to have the versioned one.
// A test compares them with the official header where that is installed.
#pragma once

#include <cstdint>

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
struct Tensor {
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
  void (*deleter)(Tensor* self);
  uint64_t flags;
  Elements dl_tensor;
};

}  // namespace ingot::dlpack
