// from_dlpack and to_dlpack. tests/interop exchanges tensors with NumPy and PyTorch.
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

#include "host/dlpack_abi.hpp"
#include "support/expect.hpp"

namespace ingot::test {
namespace {

using dlpack::Tensor;

#if defined(DLPACK_MAJOR_VERSION) && DLPACK_MAJOR_VERSION == 1

// This compiles only if Ingot's declarations agree with the official header.
#define INGOT_SAME_MEMBER(member)                                                         \
  static_assert(offsetof(Tensor, member) == offsetof(DLManagedTensorVersioned, member) && \
                sizeof(Tensor{}.member) == sizeof(DLManagedTensorVersioned{}.member))
INGOT_SAME_MEMBER(version.major);
INGOT_SAME_MEMBER(version.minor);
INGOT_SAME_MEMBER(manager_ctx);
INGOT_SAME_MEMBER(deleter);
INGOT_SAME_MEMBER(flags);
INGOT_SAME_MEMBER(dl_tensor.data);
INGOT_SAME_MEMBER(dl_tensor.device.device_type);
INGOT_SAME_MEMBER(dl_tensor.device.device_id);
INGOT_SAME_MEMBER(dl_tensor.ndim);
INGOT_SAME_MEMBER(dl_tensor.dtype.code);
INGOT_SAME_MEMBER(dl_tensor.dtype.bits);
INGOT_SAME_MEMBER(dl_tensor.dtype.lanes);
INGOT_SAME_MEMBER(dl_tensor.shape);
INGOT_SAME_MEMBER(dl_tensor.strides);
INGOT_SAME_MEMBER(dl_tensor.byte_offset);
#undef INGOT_SAME_MEMBER
static_assert(sizeof(Tensor) == sizeof(DLManagedTensorVersioned));

constexpr bool same(auto ours, auto theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}
using dlpack::DeviceType;
using dlpack::TypeCode;
static_assert(same(dlpack::read_only_flag, DLPACK_FLAG_BITMASK_READ_ONLY));
static_assert(same(DeviceType::cpu, kDLCPU) && same(DeviceType::cuda, kDLCUDA) &&
              same(DeviceType::cuda_host, kDLCUDAHost) &&
              same(DeviceType::cuda_managed, kDLCUDAManaged));
static_assert(same(TypeCode::signed_integer, kDLInt) && same(TypeCode::unsigned_integer, kDLUInt) &&
              same(TypeCode::floating, kDLFloat) && same(TypeCode::bfloat, kDLBfloat) &&
              same(TypeCode::complex, kDLComplex) && same(TypeCode::boolean, kDLBool));

#endif

Tensor* exported(const Array& a) { return reinterpret_cast<Tensor*>(to_dlpack(a)); }

Array imported(Tensor* tensor) {
  return from_dlpack(reinterpret_cast<DLManagedTensorVersioned*>(tensor));
}

/// Another library's 2 by 3 int32 tensor, on the CPU.
struct Producer {
  std::vector<int> elements = count_to(8);
  std::array<std::int64_t, 2> shape{2, 3};
  int deletions = 0;
  Tensor tensor{
      .version = {1, 9},
      .manager_ctx = this,
      .deleter = [](Tensor* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; },
      .dl_tensor = {.data = elements.data(),
                    .device = {1, 0},
                    .ndim = 2,
                    .dtype = {0, 32, 1},
                    .shape = shape.data()}};
};

TEST(ToDlpack, DescribesAViewAndKeepsItsMemory) {
  const std::int64_t bytes_before = stats().bytes_in_use;
  Tensor* tensor = exported(counting({3, 4})(slice(_, _, -1), slice(1, _, 2)));
  const Tensor::Elements& elements = tensor->dl_tensor;
  EXPECT_EQ(tensor->version.major, 1U);
  EXPECT_EQ(tensor->flags, 0U);
  EXPECT_EQ(elements.device.device_type, default_device().is_cpu() ? 1 : 2);
  EXPECT_EQ(Shape(std::span(elements.shape, elements.ndim)), Shape({3, 2}));
  EXPECT_EQ(Shape(std::span(elements.strides, elements.ndim)), Shape({-4, 2}));
  EXPECT_EQ(elements.byte_offset, 0U);
  expect_values(wrap(elements.data, {3}, int32, default_device()), {9, 10, 11});
  tensor->deleter(tensor);
  EXPECT_EQ(stats().bytes_in_use, bytes_before);
}

TEST(Dlpack, CarriesEveryDtypeThereAndBackWithNoCopy) {
  // The codes of int, uint, float, bfloat, complex and bool are 0, 1, 2, 4, 5 and 6.
  const std::vector<int> codes{6, 0, 0, 0, 0, 1, 1, 1, 1, 2, 4, 2, 2, 5, 5};
  for (std::size_t index = 0; index < all_dtypes.size(); ++index) {
    const Dtype dtype = all_dtypes[index];
    const Array a = dtype == bool_ ? bitcast(counting({2}, uint8), bool_) : counting({2}, dtype);
    Tensor* tensor = exported(a);
    EXPECT_EQ(tensor->dl_tensor.dtype.code, codes[index]);
    EXPECT_EQ(tensor->dl_tensor.dtype.bits, 8 * itemsize(dtype));
    const Array back = imported(tensor);
    EXPECT_EQ(back.dtype(), dtype);
    EXPECT_EQ(back.data<void>(), a.data<void>());
    back(0) = 1;
    expect_values(a, {1, 1});
  }
}

TEST(Dlpack, CarriesBroadcastsAsReadOnlyAndArraysOfNoAxesOrElements) {
  Tensor* broadcast = exported(broadcast_to(counting({2}), {1, 2}));
  EXPECT_EQ(broadcast->flags, 1U);
  expect_error<ValueError>([&] { imported(broadcast).assign(0); },
                           "assign: the array of shape (1, 2) is a read-only view");
  expect_array(from_dlpack(to_dlpack(counting({3})(2))), {}, {2});
  expect_array(from_dlpack(to_dlpack(zeros({2, 0}))), {2, 0}, {});
  expect_error<ValueError>(
      [] { to_dlpack(view::roll(counting({4}), {1})); },
      "to_dlpack: the selection of shape (4,) has no strided memory; use copy()");
}

TEST(FromDlpack, HonoursTheOffsetAndNullStridesAndDeletesOnce) {
  Producer producer;
  producer.tensor.dl_tensor.byte_offset = 2 * sizeof(int);
  {
    const Array a = imported(&producer.tensor);
    expect_array(a, {2, 3}, {2, 3, 4, 5, 6, 7});
    a(1, 2) = 0;
    EXPECT_EQ(producer.elements.back(), 0);
    EXPECT_EQ(producer.deletions, 0);
  }
  EXPECT_EQ(producer.deletions, 1);

  producer.tensor.deleter = nullptr;
  EXPECT_EQ(imported(&producer.tensor).device(), Device::cpu());
}

template <class ErrorType>
void expect_refusal(const std::function<void(Tensor&)>& spoil, const std::string& message) {
  Producer producer;
  spoil(producer.tensor);
  expect_error<ErrorType>([&] { imported(&producer.tensor); }, "from_dlpack: " + message);
  EXPECT_EQ(producer.deletions, 1) << message;
}

TEST(FromDlpack, DeletesATensorThatItRefuses) {
  expect_refusal<ValueError>(
      [](Tensor& t) {
        t.version = {2, 0};
      },
      "the tensor has version 2.0, not 1.x");
  expect_refusal<TypeError>([](Tensor& t) { t.dl_tensor.dtype.lanes = 4; },
                            "no dtype has type code 0, 32 bits and 4 lanes");
  expect_refusal<TypeError>(
      [](Tensor& t) {
        t.dl_tensor.dtype = {2, 128, 1};
      },
      "no dtype has type code 2, 128 bits and 1 lane");
  expect_refusal<DeviceError>([](Tensor& t) { t.dl_tensor.device.device_type = 10; },
                              "device type 10 is neither the CPU nor CUDA");
  expect_refusal<ShapeError>([](Tensor& t) { t.dl_tensor.ndim = 13; },
                             "the tensor has 13 dimensions, not 0 to 12");
  expect_refusal<ValueError>([](Tensor& t) { t.dl_tensor.shape = nullptr; },
                             "the tensor has 2 dimensions and no shape");
  expect_refusal<ValueError>([](Tensor& t) { t.dl_tensor.data = nullptr; },
                             "the address of shape (2, 3) is null");
  expect_error<ValueError>([] { from_dlpack(nullptr); }, "from_dlpack: the tensor is null");
}

}  // namespace
}  // namespace ingot::test
