// data() and wrap: memory that other code uses too.
#include <cstring>
#include <thread>

#include "support/expect.hpp"

namespace ingot::test {
namespace {

/// Memory on the default device, which these tests read and write as other code would. Ingot sees
/// those accesses only as another array's.
template <class T>
class Outside {
 public:
  explicit Outside(const std::vector<T>& values) : owner_(array(values)), data_(owner_.data<T>()) {}

  T* data() const { return data_; }
  std::vector<T> values() const { return owner_.to_vector<T>(); }
  Array wrapped(int first, const Shape& shape, std::function<void()> release = {}) const {
    return wrap(data_ + first, shape, dtype_of<T>(), default_device(), std::move(release));
  }
  Array wrapped(int first, const Shape& shape, const Shape& strides) const {
    return wrap(data_ + first, shape, strides, dtype_of<T>(), default_device());
  }

 private:
  Array owner_;
  T* data_;
};

using Ints = std::vector<int>;

TEST(Data, GivesTheFirstElementOfEachView) {
  const Array a = counting({3, 4});
  int* first = a.data<int>();
  EXPECT_EQ(a.data<void>(), first);
  EXPECT_EQ(a(1, slice(2, _)).data<const int>(), first + 6);
  EXPECT_EQ(flip(a).data<int>(), first + 11);
  EXPECT_EQ(flip(a).strides(), Shape({-4, -1}));
  EXPECT_EQ(a.T().strides(), Shape({1, 4}));
  EXPECT_EQ(bitcast(a, uint8)(0, 1, ellipsis).data<void>(), reinterpret_cast<char*>(first) + 1);
  EXPECT_EQ(Array().data<double>(), nullptr);
}

TEST(Data, RefusesAnotherTypeAndASelection) {
  const Array a = counting({4});
  expect_error<TypeError>([&] { a.data<float>(); }, "data: the array has dtype int32, not float32");
  expect_error<ValueError>([&] { view::roll(a, {1}).data<int>(); },
                           "data: the selection of shape (4,) has no strided memory; use copy()");
}

TEST(Data, EvaluatesTheArrayAndAllThatReadsIt) {
  const Array a = counting({6}) + 1;
  const Array twice = a + a;
  a.data<int>();
  EXPECT_TRUE(a.is_evaluated() && twice.is_evaluated());

  const Array later = a + a;
  const Array alias_reader = wrap(a.data<int>(), {6}, int32, a.device()) + 1;
  EXPECT_FALSE(alias_reader.is_evaluated());
  a.data<int>();
  EXPECT_TRUE(later.is_evaluated() && alias_reader.is_evaluated());
}

TEST(Data, NeverMovesAndIsNoCopysMemory) {
  Array a = counting({6});
  const Array earlier = a.copy();
  int* address = a.data<int>();
  const Array later = a.copy();
  const Array assigned = zeros({6}, int32);
  assigned.assign(a);

  a += 1;
  a(2) = 9;
  a.assign(flip(a));
  EXPECT_EQ(a.data<int>(), address);
  expect_values(a, {6, 5, 4, 9, 2, 1});
  for (const Array& copy : {earlier, later, assigned}) {
    expect_values(copy, {0, 1, 2, 3, 4, 5});
    EXPECT_NE(copy.data<int>(), address);
  }
}

TEST(Data, TakesInLoggedWritesNumbersAndBools) {
  const Array a = counting({6});
  a(1) = 7;
  expect_values(wrap(a.data<int>(), {3}, int32, a.device()), {0, 7, 2});

  const Array number = 2.5;
  expect_values(wrap(number.data<double>(), {}, float64, number.device()), {2.5});
  EXPECT_EQ((number * counting({1}, float32)).dtype(), float64);

  const Array flags = array({true, false, true});
  wrap(flags.data<bool>(), {3}, uint8, flags.device())(1) = 200;
  expect_values(flags.astype(int32), {1, 1, 1});
}

TEST(Wrap, WritesAtTheCallThoughNoHandleSurvives) {
  const Outside<int> memory(count_to(6));
  const std::int64_t kernels = stats().kernels;
  memory.wrapped(0, {6}) += 1;
  EXPECT_EQ(stats().kernels, kernels + 1);
  memory.wrapped(0, {6})(5) = 0;
  EXPECT_EQ(memory.values(), Ints({1, 2, 3, 4, 5, 0}));
}

TEST(Wrap, IsNeverTakenOverForAResult) {
  const Outside<int> memory(count_to(6));
  expect_values((memory.wrapped(0, {6}) + 1).eval(), {1, 2, 3, 4, 5, 6});
  const Array copy = memory.wrapped(0, {6}).copy();
  copy(0) = 8;
  expect_values(copy, {8, 1, 2, 3, 4, 5});
  EXPECT_EQ(memory.values(), count_to(6));
}

TEST(Wrap, FollowsStridesAndLeavesTheGapsAlone) {
  const Outside<int> memory(count_to(12));
  const Array a = memory.wrapped(9, {2, 2}, {-8, 2});
  EXPECT_EQ(a.data<int>(), memory.data() + 9);
  EXPECT_EQ(a.strides(), Shape({-8, 2}));
  expect_array(a, {2, 2}, {9, 11, 1, 3});
  a.assign(-1);
  EXPECT_EQ(memory.values(), Ints({0, -1, 2, -1, 4, 5, 6, 7, 8, -1, 10, -1}));
}

TEST(Wrap, IsReadOnlyWhereElementsRepeat) {
  const Outside<int> memory(count_to(12));
  for (const Shape& strides : {Shape{0, 1}, Shape{1, 1}, Shape{3, 3}}) {
    expect_error<ValueError>(
        [&] {
          memory.wrapped(0, {3, 2}, strides).assign(0);
        },
        "assign: the array of shape (3, 2) is a read-only view");
  }
  expect_values(memory.wrapped(0, {3, 2}, {1, 1}), {0, 1, 1, 2, 2, 3});
  memory.wrapped(0, {3, 2}, {2, 3}).assign(-1);
  EXPECT_EQ(memory.values(), Ints({-1, 1, -1, -1, -1, -1, 6, -1, 8, 9, 10, 11}));
}

TEST(Wrap, KeepsPendingReadersFromLaterWrites) {
  const Outside<int> memory(count_to(6));
  Array a = memory.wrapped(0, {6});
  const Array small = a(5) + 1;
  a += 1;
  // Together these are larger than a copy of the memory.
  const Array first = a + 1;
  const Array second = memory.wrapped(0, {6}) + 1;
  const Array wide = broadcast_to(a, {100, 6}) + 1;
  a(0) = 50;
  EXPECT_FALSE(wide.is_evaluated());
  expect_values(small, {6});
  for (const Array& reader : {first, second, wide(99)}) expect_values(reader, {2, 3, 4, 5, 6, 7});
  EXPECT_EQ(memory.values(), Ints({50, 2, 3, 4, 5, 6}));
}

TEST(Wrap, AliasesWhereItOverlaps) {
  const Outside<int> memory(count_to(6));
  const Array low = memory.wrapped(0, {5});
  Array high = memory.wrapped(1, {5});
  high.assign(low);
  EXPECT_EQ(memory.values(), Ints({0, 0, 1, 2, 3, 4}));
  high += low;
  EXPECT_EQ(memory.values(), Ints({0, 0, 1, 3, 5, 7}));
  EXPECT_EQ(low(4).item<int>(), 5);
  wrap(memory.data() + 4, {4}, uint8, default_device())(1) = 1;
  EXPECT_EQ(low(4).item<int>(), 261);
}

TEST(Wrap, TakesEveryKindOfWrite) {
  const Outside<int> memory({3, 2, 1, 0});
  Array a = memory.wrapped(0, {4});
  a(a) = a;
  EXPECT_EQ(memory.values(), Ints({0, 1, 2, 3}));
  add_at(a, array({1, 1, 3}), a(slice(1, _)));
  EXPECT_EQ(memory.values(), Ints({0, 4, 2, 6}));
  a(a > 4) = 1;
  EXPECT_EQ(memory.values(), Ints({0, 4, 2, 1}));
  a.assign(cumsum(a));
  EXPECT_EQ(memory.values(), Ints({0, 4, 6, 7}));
  Array square = a.reshape({2, 2});
  square += square.T();
  EXPECT_EQ(memory.values(), Ints({0, 10, 10, 14}));
}

TEST(Wrap, IsNotCopiedForARoutineOrAnIndexedWrite) {
  const Outside<int> memory(std::vector<int>(4096, 1));
  const Array a = memory.wrapped(0, {4096});
  EXPECT_EQ(gpu_plan({cumsum(a, 0)}).temporary_bytes(),
            gpu_plan({cumsum(counting({4096}), 0)}).temporary_bytes());
  const Array mask = (a > 0).eval();
  const std::int64_t kernels = stats().kernels;
  a(mask) = 2;
  EXPECT_EQ(stats().kernels, kernels + 1);
  EXPECT_EQ(memory.values(), Ints(4096, 2));
}

TEST(Wrap, TakesAnyAlignment) {
  const std::vector<std::complex<double>> numbers{{1, 2}, {3, 4}};
  for (const int shift : {1, 8}) {
    std::vector<std::uint8_t> bytes(48, 0x55);
    std::memcpy(&bytes[shift], numbers.data(), 32);
    const Outside<std::uint8_t> memory(bytes);
    Array a = wrap(memory.data() + shift, {2}, complex128, default_device());
    EXPECT_EQ(a.data<void>(), memory.data() + shift);
    a += a;
    imag(a)(0) = -1;
    EXPECT_EQ(sum(a).item<std::complex<double>>(), std::complex<double>(8, 7));

    const std::vector<std::complex<double>> expected{{2, -1}, {6, 8}};
    std::memcpy(&bytes[shift], expected.data(), 32);
    EXPECT_EQ(memory.values(), bytes);
  }
}

TEST(Wrap, FeedsWiderViewsAndRoutinesFromANarrowAlignment) {
  const Outside<int> memory({9, 1, 0, 2, 0});
  const Array a = memory.wrapped(1, {4});
  bitcast(a, int64) += 1;
  expect_values(cumsum(a), {2, 2, 5, 5});
}

TEST(Wrap, ReleasesOnceWhenNothingReadsTheMemory) {
  const Outside<int> memory(count_to(6));
  int releases = 0;
  Array view = memory.wrapped(0, {6}, [&] { ++releases; })(slice(_, _));
  const Array reader = view + 1;
  view = Array();
  EXPECT_EQ(releases, 0);
  reader.eval();
  EXPECT_EQ(releases, 1);

  wrap(nullptr, {0, 3}, float32, default_device(), [&] { ++releases; }) += 1;
  EXPECT_EQ(releases, 2);
}

TEST(Wrap, LetsReleaseUseArraysAndWaitForThreadsThatDo) {
  const Outside<int> memory(count_to(6));
  int total = 0;
  const auto use_arrays = [&] { total += (counting({6}) + 1)(5).item<int>(); };
  const Array reader = memory.wrapped(0, {6}, [&] {
    use_arrays();
    std::thread(use_arrays).join();
  }) + 1;
  EXPECT_EQ(reader(0).item<int>(), 1);
  EXPECT_EQ(total, 12);
}

TEST(Wrap, RefusesBadArgumentsAndKeepsTheMemoryTheCallers) {
  const Outside<int> memory(count_to(6));
  const Device device = default_device();
  const auto never = [] { ADD_FAILURE() << "release was called"; };
  expect_error<ValueError>([&] { wrap(nullptr, {2}, int32, device, never); },
                           "wrap: the address of shape (2,) is null");
  expect_error<ShapeError>(
      [&] {
        wrap(memory.data(), {2, 3}, {1}, int32, device, never);
      },
      "wrap: the strides (1,) do not fit shape (2, 3)");
  expect_error<ValueError>(
      [&] { wrap(memory.data(), {2}, {std::numeric_limits<std::int64_t>::min()}, int32, device); },
      "wrap: the strides (-9223372036854775808,) of shape (2,) reach beyond any memory");
  EXPECT_THROW(wrap(memory.data(), {-1}, int32, device, never), ShapeError);
  EXPECT_THROW(wrap(memory.data(), {1}, int32, Device::cuda(63), never), DeviceError);
  if (device.is_cpu()) return;
  int on_host = 0;
  expect_error<ValueError>([&] { wrap(&on_host, {1}, int32, device, never); },
                           "wrap: the address of shape (1,) is not memory of cuda:0");
  for (const std::int64_t stride : {std::int64_t{1} << 44, -(std::int64_t{1} << 44)}) {
    expect_error<ValueError>([&] { wrap(memory.data(), {2}, {stride}, int32, device, never); },
                             "wrap: shape (2,) with strides (" + std::to_string(stride) +
                                 ",) reaches beyond the memory of cuda:0");
  }
}

TEST(Wrap, IsReadAsItIsAfterPlainWrites) {
  Ints memory = count_to(40);
  const Array a = wrap(memory.data(), {40}, int32, Device::cpu());
  EXPECT_EQ(a(1).item<int>(), 1);
  memory[1] = 7;
  EXPECT_EQ(a(1).item<int>(), 7);

  const auto paused = a.values<int>().begin();
  EXPECT_EQ(*paused, 0);
  memory[0] = 1;
  EXPECT_EQ(*paused, 1);

  // Each visit sees what the last one wrote through the pointer, and what it returned.
  map_inplace_indexed<int>(a, [&](int value, Position at) {
    if (at[0] + 1 < 40) memory[at[0] + 1] = value + 1;
    return at[0] > 0 ? memory[at[0] - 1] + value : value;
  });
  EXPECT_EQ(memory.back(), 40 * 41 / 2);
}

TEST(Wrap, IsVisitedAsItIsAtEachElement) {
  Ints memory(12);
  const Array rows = wrap(memory.data(), {3, 3}, {4, 1}, int32, Device::cpu());
  const Array alias = wrap(memory.data(), {12}, int32, Device::cpu());
  Ints seen;
  // Each visit writes the next element: through the pointer, the array or its alias.
  for_each_indexed<int>(rows, [&](int value, Position at) {
    seen.push_back(value);
    if (at[1] == 0) memory[4 * at[0] + 1] = value + 1;
    if (at[1] == 1) rows(at[0], 2) = value + 1;
    if (at[1] == 2 && at[0] < 2) alias(4 * at[0] + 4) = value + 1;
  });
  EXPECT_EQ(seen, count_to(9));
}

TEST(Data, MayBeAskedForInTheMiddleOfALoop) {
  const Array a = counting({40});
  map_inplace<int>(a, [&](int value) {
    if (value == 20) wrap(a.data<int>(), {40}, int32, a.device())(21) = -1;
    return value + 1;
  });
  expect_values(a(slice(18, 23)), {19, 20, 21, 0, 23});
}

}  // namespace
}  // namespace ingot::test
