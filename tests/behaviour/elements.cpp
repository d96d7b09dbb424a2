// `a(i)` is a value when it is named or read, and a reference when it is assigned to at once.
#include <ingot/interop.hpp>
#include <ingot/ma.hpp>

#include "support/expect.hpp"
#include "support/faulty_backend.hpp"

namespace ingot::test {
namespace {

/// 0, 1, 2, in each of the states that an array can be in.
std::vector<Array> forms_of_three() {
  const Array logged = counting({3}) * 0;
  for (int i = 0; i < 3; ++i) logged(i) = i;
  const Array shared = counting({3});
  shared.data<int>();
  const Array paged = counting({3});
  paged(0).item<int>();
  return {counting({3}),
          arange(3),
          counting({3}) + 0,
          logged,
          shared,
          paged,
          flip(2 - counting({3})),
          view::take(array({2, 9, 1, 0}), array({3, 2, 0})),
          view::window(counting({3}), {0}, {4})(slice(_, 3)),
          real(counting({3}, complex64))};
}

TEST(Elements, SwapThroughAName) {
  for (const Array& a : forms_of_three()) {
    const Array t = a(0);
    a(0) = a(1);
    a(1) = t;
    expect_values(a, {1, 0, 2});
    expect_array(t, {}, {0});
  }
}

TEST(Elements, KeepTheirValueThroughEveryKindOfWrite) {
  const std::vector<void (*)(const Array&)> writes{
      [](const Array& a) { a(1) = 7; },
      [](const Array& a) { a(1) += 6; },
      [](const Array& a) { a.assign(7); },
      [](const Array& a) { a(slice(1, _)) = 7; },
      [](const Array& a) { a(a == 1) = 7; },
      [](const Array& a) { put(a, array({1}), 7); },
      [](const Array& a) { add_at(a, array({1}), 6); },
      [](const Array& a) { map_inplace<int>(a, [](int v) { return v + 6; }); }};
  for (const auto write : writes) {
    for (const Array& a : forms_of_three()) {
      const Array unread = a(1);
      const Array read = a(1);
      EXPECT_EQ(read.item<int>(), 1);
      write(a);
      EXPECT_EQ(a(1).item<int>(), 7);
      EXPECT_EQ(unread.item<int>(), 1);
      expect_values(read + 0, {1});
    }
  }
}

TEST(Elements, ThatHaveANameAreWrittenOnTheirOwn) {
  for (const Array& a : forms_of_three()) {
    Array s = a(1);
    s += a(2);
    const Array t = a(0);
    t.assign(5);
    expect_values(a, {0, 1, 2});
    expect_values(s, {3});
    expect_values(t, {5});
  }
  Array of_read_only = broadcast_to(counting({2}), {2, 2})(1, 1);
  of_read_only += 1;
  expect_values(of_read_only, {2});
}

TEST(Elements, WriteToTheirParentWhenAssignedToAtOnce) {
  for (const Array& a : forms_of_three()) {
    a(0) = 5;
    a[1] += 5;
    a(-1).assign(a(0) + a(1));
    expect_values(a, {5, 6, 11});
  }
  const Array a = counting({2, 2});
  const auto corner = [&] { return a.T()(1)(0); };
  corner() = 9;
  // The value's side writes to the parent after the element has been made.
  a(0, 0).assign((a(1, 1) = 8, 7));
  expect_values(a, {7, 9, 2, 8});
  expect_error<ValueError>(
      [&] {
        broadcast_to(a, {2, 2})(0, 0) = 1;
      },
      "assign: the array of shape () is a read-only view");
}

TEST(Elements, AreViewsWithAnEllipsis) {
  const Array a = counting({2, 2});
  Array view = a(1, 0, ellipsis);
  a(1, 0) = 7;
  view += 1;
  expect_array(view, {}, {8});
  expect_values(a, {0, 1, 8, 3});

  const Array no_axes = sum(a);
  const Array value = no_axes();
  no_axes(ellipsis) = 0;
  expect_values(value, {12});
}

TEST(Elements, MadeInsideALoopSeeItsStoresSoFar) {
  const Array a = counting({100});
  std::vector<Array> before;
  std::vector<Array> after;
  map_inplace_indexed<int>(a, [&](int v, Position at) {
    if (at[0] % 40 == 1) before.push_back(a(at[0] - 1));
    if (at[0] % 40 == 1) after.insert(after.end(), {a(at[0]), a(at[0] + 11)});
    return -v;
  });
  expect_values(stack(before), {0, -40, -80});
  expect_values(stack(after), {1, 12, 41, 52, 81, 92});
}

TEST(Elements, OfSharedMemoryKeepTheirValue) {
  const Array one = counting({1}) + 3;
  const Array before_sharing = one(0);
  one.data<int>();
  const Array after_sharing = one(0);
  wrap(one.data<int>(), {1}, int32, one.device()) += 1;
  expect_values(stack({before_sharing, after_sharing, one(0)}), {3, 3, 4});

  std::vector<int> own{1, 2};
  const Array t = wrap(own.data(), {2}, int32, Device::cpu())(1);
  own[1] = 9;
  expect_values(t, {2});
}

TEST(Elements, InAHistoryHoldOnlyTheirOwnMemory) {
  constexpr int64_t count = 1 << 14;
  constexpr int steps = 20;
  const std::vector<void (*)(Array&)> advances{
      [](Array& u) { u = (u + 1).eval(); }, [](Array& u) { (u = u + 1).eval(); },
      [](Array& u) { (u += 1).eval(); }, [](Array& u) { (u(slice(1, _)) += 1, u.eval()); },
      [](Array& u) { (u(5) = u(5).item<int>() + 1, u.eval()); }};
  const std::vector<Array (*)(const Array&)> probes{
      [](const Array& u) { return u(5); }, [](const Array& u) { return bitcast(u, uint32)(5); },
      [](const Array& u) { return view::roll(u, {1})(6); },
      [](const Array& u) { return (u * 2 - u)(5); }};
  for (const auto advance : advances) {
    for (const auto probe : probes) {
      const int64_t level = stats().bytes_in_use;
      std::vector<Array> history;
      {
        Array u = counting({count});
        for (int step = 0; step < steps; ++step) {
          history.push_back(probe(u));
          advance(u);
          EXPECT_LT(stats().bytes_in_use - level, 2 * count * 4);
        }
        history.push_back(probe(u));
      }
      EXPECT_LE(stats().bytes_in_use - level, (steps + 1) * 4);
      for (int step = 0; step <= steps; ++step) EXPECT_EQ(history[step].item<int>(), 5 + step);
    }
  }
}

TEST(Elements, OfSmallArraysHoldOnlyTheirOwnMemory) {
  constexpr int steps = 2000;
  const int64_t level = stats().bytes_in_use;
  std::vector<Array> history;
  Array u = counting({100});
  for (int step = 0; step < steps; ++step) {
    history.push_back(u(5));
    u = (u + 1).eval();
  }
  EXPECT_LE(stats().bytes_in_use - level, (steps + 100) * 4);
  EXPECT_EQ(history[steps - 1].item<int>(), 4 + steps);
}

TEST(Elements, OfSelectionsHoldOnlyTheirOwnPosition) {
  constexpr int count = 1 << 14;
  const Array u = counting({count});
  const int64_t level = stats().bytes_in_use;
  std::vector<Array> history;
  for (int step = 0; step < 9; ++step) {
    const Array order = (count - 1 - arange(count)).eval();
    const Array turned = view::shift(view::take(u, order), {1}, -7);
    turned.to_vector<int>();
    history.push_back(turned(step));
    if (step % 3 == 1) history.back().item<int>();
    if (step % 3 == 2) (history.back() + 1).eval();
  }
  EXPECT_LT(stats().bytes_in_use - level, count);
  EXPECT_EQ(history[0].item<int>(), -7);
  for (int step = 1; step < 9; ++step) EXPECT_EQ(history[step].item<int>(), count - step);
}

TEST(Elements, ChosenByArraysDoNotPileUpTheirParents) {
  constexpr int64_t count = 1 << 21;
  constexpr int steps = 40;
  const int64_t level = stats().bytes_in_use;
  std::vector<Array> history;
  std::vector<ma::MaskedArray> masked_history;
  Array u = counting({count});
  for (int step = 0; step < steps; ++step) {
    history.push_back(u(argmin(u)));
    masked_history.push_back(ma::MaskedArray(u)(array({1, 2})));
    u = (u + 1).eval();
    ASSERT_LT(stats().bytes_in_use - level, 12 * count * 4);
  }
  for (int step = 0; step < steps; ++step) {
    EXPECT_EQ(history[step].item<int>(), step);
    expect_values(masked_history[step].data(), {step + 1., step + 2.});
  }
}

TEST(Elements, ThatAFunctionReturnsWriteToTheirParent) {
  const Array a = counting({3});
  const auto turned = [&](int i) { return view::roll(a, {1})(i); };
  turned(0) = 9;
  turned(1) += 5;
  expect_values(a, {5, 1, 9});

  std::vector<int> own{1, 2, 3};
  const auto wrapped = [&] { return wrap(own.data(), Shape{3}, int32, Device::cpu()); };
  [&] { return wrapped()(0); }() = 9;
  [&] { return wrapped()(1); }() += 5;
  [&] { return wrapped()(std::vector{2}); }() = 0;
  EXPECT_EQ(own, std::vector({9, 7, 0}));

  const auto released = [&] { return wrap(own.data(), Shape{3}, int32, Device::cpu(), [] {})(0); };
  EXPECT_EQ(released().item<int>(), 9);
  expect_error<ValueError>([&] { released() = 1; },
                           "assign: the shared memory was released with the last array over it");
}

TEST(Elements, ThatHaveBeenReadAreCopiesEvenIfTheyAreMoved) {
  const Array a = counting({3});
  Array t = a(2);
  EXPECT_EQ(t.item<int>(), 2);
  std::move(t) += 1;
  expect_values(a, {0, 1, 2});
}

TEST(Elements, OutliveAFailureToFreeTheirParent) {
  const FaultyBackend::Scope scope;
  Array a = counting({1 << 14});
  a(7) = -7;
  const Array logged = a(7);
  const Array stored = a(8);
  (*scope).fail_after(0);
  a = Array();
  EXPECT_TRUE((*scope).has_failed());
  (*scope).heal();
  expect_values(logged, {-7});
  expect_values(stored, {8});
}

TEST(Elements, InALoopNeedNoKernel) {
  const Array a = counting({10'000});
  const int64_t before = stats().kernels;
  for (int i = 1; i < 10'000; i += 3) a(i) = a(i - 1).item<int>() - a(i + 1).item<int>();
  EXPECT_LE(stats().kernels - before, default_device().is_cpu() ? 0 : 1);
  expect_values(a(slice(9996, _)), {9996, -2, 9998, 9999});
}

TEST(MaskedElements, ThatAFunctionReturnsHeedAMaskThatIsGone) {
  const Array a = counting({4}, float64);
  const auto chosen = [&] {
    const ma::MaskedArray m(a);
    m(1) = ma::masked;
    return m(array({1, 2}));
  };
  chosen() += 10;
  expect_values(a, {0, 1, 12, 3});
}

TEST(MaskedElements, AreValuesWithTheirMask) {
  const ma::MaskedArray m = ma::masked_equal(counting({3}), 1);
  const ma::MaskedArray first = m(0);
  m(0) = m(1);
  m(1) = first;
  ma::MaskedArray total = m(1);
  total += m(2);
  m(2) += 5;
  EXPECT_EQ(to_string(m), "[-- 0 7]");
  EXPECT_EQ(first.item<int>(), 0);
  EXPECT_EQ(total.item<int>(), 2);

  const ma::MaskedArray gap = m(0);
  const ma::MaskedArray view = m(0, ellipsis);
  m(0) = 4;
  m(1) = ma::masked;
  EXPECT_EQ(gap.item<int>(), std::nullopt);
  EXPECT_EQ(view.item<int>(), 4);
  EXPECT_EQ(to_string(m), "[4 -- 7]");
}

}  // namespace
}  // namespace ingot::test
