// cuDNN's graph interface as a table of functions. The types and values are those of its header,
// and a test compares them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/platform.hpp"

namespace ingot::routines {

namespace cuda = runtime::cuda;

/// Members are named as the library's functions are: backend_execute is cudnnBackendExecute.
struct Cudnn {
  enum class Status : int {
    success = 0,
    bad_parameter = 2000,
    not_supported = 3000,
    host_allocation_failed = 4003,
    device_allocation_failed = 4004,
  };
  enum class DataType : int {
    f32 = 0,
    f64 = 1,
    f16 = 2,
    i32 = 4,
    bf16 = 9,
    i64 = 10,
    boolean = 11
  };
  enum class ConvolutionMode : int { cross_correlation = 1 };
  enum class Pointwise : int {
    add = 0,
    multiply = 1,
    divide = 6,
    subtract = 9,
    exp = 13,
    log = 15,
    greater_equal = 303,
    less = 304,
    logical_and = 400,
    index = 501,
    select = 601,
  };
  enum class Reduction : int { sum = 0, maximum = 3 };
  enum class HeuristicMode : int { a = 3 };
  enum class Note : int {
    tensor_core = 0,
    down_converts_inputs = 1,
    fft = 3,
    nondeterministic = 4,
    winograd = 5
  };

  /// Of a descriptor.
  enum class Kind : int {
    pointwise = 0,
    convolution = 1,
    engine = 2,
    configuration = 3,
    heuristic = 4,
    plan = 5,
    forward = 10,
    backward_filter = 11,
    backward_data = 12,
    pointwise_operation = 13,
    graph = 15,
    variant_pack = 16,
    tensor = 17,
    product = 18,
    product_operation = 19,
    reduction = 21,
    reduction_operation = 22,
    reshape_operation = 31,
  };

  enum class Attribute : int {
    pointwise_mode = 0,
    pointwise_compute_type = 1,
    pointwise_axis = 9,
    convolution_compute_type = 100,
    convolution_mode = 101,
    convolution_dilations = 102,
    convolution_strides = 103,
    convolution_post_paddings = 104,
    convolution_pre_paddings = 105,
    convolution_dimensions = 106,
    heuristic_mode = 200,
    heuristic_graph = 201,
    heuristic_results = 202,
    configuration_engine = 300,
    plan_handle = 400,
    plan_configuration = 401,
    plan_workspace_bytes = 402,
    forward_alpha = 700,
    forward_beta = 701,
    forward_convolution = 702,
    forward_w = 703,
    forward_x = 704,
    forward_y = 705,
    backward_data_alpha = 706,
    backward_data_beta = 707,
    backward_data_convolution = 708,
    backward_data_w = 709,
    backward_data_dx = 710,
    backward_data_dy = 711,
    backward_filter_alpha = 712,
    backward_filter_beta = 713,
    backward_filter_convolution = 714,
    backward_filter_dw = 715,
    backward_filter_x = 716,
    backward_filter_dy = 717,
    pointwise_settings = 750,
    pointwise_first = 751,
    pointwise_second = 752,
    pointwise_result = 753,
    pointwise_third = 758,
    graph_handle = 800,
    graph_operations = 801,
    tensor_alignment = 900,
    tensor_data_type = 901,
    tensor_extents = 902,
    tensor_strides = 903,
    tensor_id = 906,
    tensor_is_virtual = 907,
    tensor_is_by_value = 908,
    tensor_batch_offsets = 913,
    variant_pack_ids = 1000,
    variant_pack_addresses = 1001,
    variant_pack_workspace = 1003,
    engine_notes = 1303,
    product_compute_type = 1500,
    product_first = 1520,
    product_second = 1521,
    product_result = 1522,
    product_settings = 1523,
    product_rows = 1525,
    product_columns = 1526,
    product_depth = 1527,
    reduction_mode = 1600,
    reduction_compute_type = 1601,
    reduction_input = 1610,
    reduction_result = 1611,
    reduction_settings = 1612,
    reshape_input = 2200,
    reshape_result = 2201,
  };

  /// Of an attribute's elements.
  enum class Type : int {
    handle = 0,
    data_type = 1,
    boolean = 2,
    integer = 3,
    single = 4,
    real = 5,
    address = 6,
    convolution_mode = 7,
    heuristic_mode = 8,
    note = 11,
    pointwise_mode = 14,
    descriptor = 15,
    reduction_mode = 18,
  };

  using Handle = struct OpaqueCudnn*;
  using Descriptor = void*;

  size_t (*get_cudart_version)();
  size_t (*get_version)();
  const char* (*get_error_string)(Status status);
  Status (*create)(Handle* handle);
  Status (*destroy)(Handle handle);
  Status (*set_stream)(Handle handle, cuda::StreamHandle stream);
  Status (*backend_create_descriptor)(Kind kind, Descriptor* descriptor);
  Status (*backend_destroy_descriptor)(Descriptor descriptor);
  Status (*backend_set_attribute)(Descriptor descriptor, Attribute attribute, Type type,
                                  int64_t count, const void* elements);
  Status (*backend_get_attribute)(Descriptor descriptor, Attribute attribute, Type type,
                                  int64_t wanted, int64_t* count, void* elements);
  Status (*backend_finalize)(Descriptor descriptor);
  Status (*backend_execute)(Handle handle, Descriptor plan, Descriptor variant_pack);

  cuda::Release release() const;
};

/// NVIDIA's cuDNN, loaded on first use and for ever. A process can hold only one, so the first GPU
/// to ask chooses it. Null if there is none that suits the platform, and a DeviceError if
/// INGOT_CUDNN names one that does not load.
const Cudnn* system_cudnn(const cuda::Platform& platform);

/// INGOT_CUDNN, or else where cuDNN 9 is installed, passing over those that are too new for an old
/// driver or GPU. Empty if there is none.
std::string find_cudnn(const cuda::Platform& platform = {});

/// Throws DeviceError.
Cudnn load_cudnn(const std::string& path);

}  // namespace ingot::routines
