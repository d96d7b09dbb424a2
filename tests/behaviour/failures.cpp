// Work that fails at each point in turn leaves every array its value, and can be tried again.
#include <gtest/gtest.h>

#include <functional>
#include <ingot/ingot.hpp>
#include <ingot/nn.hpp>
#include <set>
#include <vector>

#include "support/expect.hpp"
#include "support/faulty_backend.hpp"
#include "support/room.hpp"

namespace ingot::test {
namespace {

/// Arrays, and one statement on them that is made to fail. All values are small whole numbers, so
/// no order of summation rounds.
struct Trial {
  std::vector<Array> arrays;
  /// By default, evaluating them.
  std::function<void()> statement = [arrays = arrays] { eval(arrays); };
};

struct Scenario {
  const char* name;
  /// The allocations, kernels and transfers that it has at least, on any back end.
  int fault_points;
  Trial (*set_up)();
};

using Contents = std::vector<std::vector<double>>;

Contents contents_of(const Trial& trial) {
  eval(trial.arrays);
  Contents contents;
  for (const Array& a : trial.arrays) contents.push_back(a.to_vector<double>());
  return contents;
}

Array stored_floats(const Shape& shape) { return counting(shape, float32); }

Array shared_floats(int count) {
  Array a = stored_floats({count});
  a.data<float>();
  return a;
}

const std::vector<Scenario> scenarios{
    {"WritesInPlace", 8,
     [] {
       const Array a = stored_floats({64});
       const Array head = a(slice(_, 8)) * 2;
       a(slice(_, 32)) += 1;
       a(slice(1, _)) = a(slice(_, -1));
       a(slice(_, 32)) += 1;
       return Trial{{a, head}};
     }},
    {"AWriteToACopy", 4,
     [] {
       const Array a = stored_floats({64});
       const Array old = a.copy();
       a(slice(_, 32)) += 1;
       return Trial{{a, old}};
     }},
    {"ResultsThatTakeOverTheirInputs", 6,
     [] {
       const Array a = stored_floats({64}) * 2;
       return Trial{{sort(cumsum(a) * 2) * 2}};
     }},
    {"ReductionsSplitAcrossTheDevice", 5,
     [] {
       const Array a = counting({1 << 17});
       return Trial{{a - max(a)}};
     }},
    {"RepeatedIndices", 4,
     [] {
       const Array a = stored_floats({64});
       const Array rows = array({3, 5, 3, 9});
       add_at(a, rows, 1);
       a(rows) = stored_floats({4});
       return Trial{{a}};
     }},
    {"ProductsThatAddToTheirResult", 3,
     [] {
       const Array a = stored_floats({16, 16});
       const Array c = stored_floats({16, 16});
       gemm(a, a.T(), c, 2, 1);
       gemm(a.T(), a, c, 1, 1);
       const FastMath with_a_workspace;
       return Trial{{c, maximum(matmul(a, a) + stored_floats({16}), 0)}};
     }},
    {"Convolution", 2,
     [] {
       const Array image = counting({1, 4, 8, 8}, float64);
       return Trial{{nn::conv(image, counting({8, 4, 3, 3}, float64))}};
     }},
    {"Compaction", 7,
     [] {
       const Array a = stored_floats({64});
       return Trial{{a, a(counting({64}, bool_))}};
     }},
    {"AWriteToSharedMemory", 5,
     [] {
       const Array a = shared_floats(64);
       return Trial{{a, a(slice(_, 8)) * 2}, [=] { a(slice(1, _)) = a(slice(_, -1)); }};
     }},
    {"AStoreToSharedMemoryWithLargeReaders", 3,
     [] {
       const Array a = shared_floats(64);
       return Trial{{a, a * 2, a * 3}, [=] { a(5) = -1; }};
     }},
    {"SharingAnArray", 3,
     [] {
       const Array a = stored_floats({64}) * 2;
       return Trial{{a, a.copy()}, [=] { a.data<float>(); }};
     }},
    {"LoggedElementWrites", 4,
     [] {
       const Array a = stored_floats({64}) * 2;
       const Array old = a.copy();
       for (int i = 0; i < 64; i += 7) a(i) = -i;
       return Trial{{a, old}, [=] { EXPECT_EQ(a(7).item<int>(), -7); }};
     }},
    {"AHostLoopThatReads", 5,
     [] {
       const Array a = stored_floats({64}) * 2;
       const Array b = stored_floats({64});
       return Trial{{a, b}, [=] { b.assign(map_values<float>(a, [](float x) { return -x; })); }};
     }},
    {"AHostLoopThatWrites", 5, [] {
       const Array a = stored_floats({64}) * 2;
       return Trial{{a, a.copy()}, [=] { map_inplace<float>(a, [](float x) { return x + 1; }); }};
     }}};

class Failures : public testing::TestWithParam<Scenario> {
 protected:
  /// Runs a fresh trial through `disturb`, which says whether the statement failed. If it did, the
  /// statement is tried again: at once, and in a second trial after every array has been read.
  bool recovers_from(const std::function<bool(const Trial&, FaultyBackend&)>& disturb) const {
    for (const bool reads_first : {false, true}) {
      {
        const FaultyBackend::Scope backend;
        const Trial trial = GetParam().set_up();
        if (!disturb(trial, *backend)) {
          EXPECT_EQ(contents_of(trial), after_);
          return false;
        }
        if (reads_first) {
          EXPECT_EQ(contents_of(trial), before_);
        }
        trial.statement();
        EXPECT_EQ(contents_of(trial), after_);
      }
      EXPECT_EQ(stats().bytes_in_use, level_);
    }
    return true;
  }

 private:
  static Contents undisturbed_result() {
    const Trial trial = GetParam().set_up();
    trial.statement();
    return contents_of(trial);
  }

  const std::int64_t level_ = stats().bytes_in_use;
  const Contents before_ = contents_of(GetParam().set_up());
  const Contents after_ = undisturbed_result();
};

INSTANTIATE_TEST_SUITE_P(Of, Failures, testing::ValuesIn(scenarios),
                         [](const auto& named) { return named.param.name; });

TEST_P(Failures, AtEachAllocationCompileLaunchAndTransfer) {
  int successes = 0;
  const auto fail_next = [&](const Trial& trial, FaultyBackend& backend) {
    backend.fail_after(successes);
    bool threw = false;
    try {
      trial.statement();
    } catch (const Error&) {
      threw = true;
    }
    backend.heal();
    EXPECT_EQ(threw, backend.has_failed());
    return threw;
  };
  while (!HasFailure() && recovers_from(fail_next)) ++successes;
  EXPECT_GE(successes, GetParam().fault_points) << "the trials stopped at this point";
}

/// This reaches the workspaces of libraries too, which the back end allocates for itself.
TEST_P(Failures, UnderEachMemoryLimit) {
  std::int64_t room = 0;
  const auto run_in_room = [&](const Trial& trial, FaultyBackend& /*backend*/) {
    const ScopedRoom limit(room);
    try {
      trial.statement();
    } catch (const OutOfMemory&) {
      return true;
    }
    return false;
  };
  while (!HasFailure() && recovers_from(run_in_room)) room += 128 + room / 2;
  EXPECT_FALSE(HasFailure()) << "with room for " << room << " bytes";
}

TEST(FailedCuts, LeaveTheStepUndoneSoThatALoopCanRepeatIt) {
  const FaultyBackend::Scope scope;
  FaultyBackend& backend = *scope;
  Array x = counting({2});
  int failures = 0;
  for (int step = 0; step < 1000; ++step) {
    backend.fail_after(failures % 2);
    try {
      x = x + 1;
    } catch (const Error&) {
      ++failures;
      backend.heal();
      x = x + 1;
    }
  }
  backend.heal();
  EXPECT_GE(failures, 3);
  expect_values(x, {1000, 1001});
}

TEST(FailedLoops, HaveStoredTheirResultsUpToSomeElement) {
  constexpr int count = 10'000;  // More than the loop reads at first.
  std::set<std::ptrdiff_t> stops;
  for (int successes = 0; !stops.contains(count); ++successes) {
    const FaultyBackend::Scope scope;
    FaultyBackend& backend = *scope;
    const Array a = counting({count});
    backend.fail_after(successes);
    try {
      map_inplace<int>(a, [](int x) { return x + count; });
    } catch (const OutOfMemory&) {
    }
    backend.heal();
    const std::vector<int> values = a.to_vector<int>();
    const auto stop = std::ranges::count_if(values, [](int x) { return x >= count; });
    ASSERT_EQ(stop < count, backend.has_failed());
    for (int i = 0; i < count; ++i) ASSERT_EQ(values[i], i < stop ? i + count : i);
    stops.insert(stop);
  }
  EXPECT_GE(stops.size(), 3);
}

}  // namespace
}  // namespace ingot::test
