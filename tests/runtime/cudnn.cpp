// Loading cuDNN, keeping its engines, and reporting its failures.
#include <gmock/gmock.h>

#include "emulator/emulator.hpp"
#include "nn/convolution_shapes.hpp"
#include "routines/convolution/cudnn_engine.hpp"
#include "support/environment.hpp"
#include "support/expect.hpp"

namespace ingot::routines {
namespace {

using test::expect_error;
using test::expect_error_with;

class CudnnEngines : public testing::Test {
 protected:
  static ConvolutionArguments line(int64_t length, int64_t dilation = 1) {
    return {
        nn::convolution_from("conv", {1, 1, length}, {1, 1, 1}, float32, {.dilation = dilation}),
        float32};
  }

  /// A test may change its functions.
  static inline Cudnn table;

  CudnnEngines() { table = *emulator::cudnn(); }

  const std::unique_ptr<Backend> gpu = emulator::make_backend();
  const cuda::Context::Current current{*gpu->context()};
  EngineCache engines{table, *gpu->context(), gpu->memory()};
};

TEST_F(CudnnEngines, AreChosenOnceAndTheStalestIsDropped) {
  const emulator::LibraryPlans before = emulator::cudnn_plans();
  const auto most = static_cast<int64_t>(EngineCache::most_engines);
  for (int64_t length = 1; length <= most + 10; ++length) {
    ASSERT_TRUE(engines.accepts(cudnn_work(line(length))) && engines.accepts(cudnn_work(line(1))));
  }
  const emulator::LibraryPlans after = emulator::cudnn_plans();
  EXPECT_EQ(after.alive - before.alive, most);
  EXPECT_TRUE(engines.accepts(cudnn_work(line(1))) && engines.accepts(cudnn_work(line(12))));
  EXPECT_EQ(emulator::cudnn_plans().made, after.made);
  EXPECT_TRUE(engines.accepts(cudnn_work(line(11))));
  EXPECT_GT(emulator::cudnn_plans().made, after.made);
}

TEST_F(CudnnEngines, AreLackingForSomeShapes) {
  EXPECT_FALSE(engines.accepts(cudnn_work(line(9, emulator::cudnn_refused_dilation))));
  EXPECT_FALSE(engines.accepts(cudnn_work(line(9, emulator::cudnn_atomic_dilation))));
  EXPECT_TRUE(engines.accepts(cudnn_work(line((int64_t{1} << 31) - 1))));
  EXPECT_FALSE(engines.accepts(cudnn_work(line(int64_t{1} << 31))));
}

TEST_F(CudnnEngines, AreNotPassedOverForLackOfMemory) {
  table.backend_finalize = [](Cudnn::Descriptor) {
    return Cudnn::Status::device_allocation_failed;
  };
  expect_error<OutOfMemory>([&] { engines.accepts(cudnn_work(line(9))); },
                            "cudnnBackendFinalize: cuDNN has no room: no device memory");
  table = *emulator::cudnn();
  EXPECT_TRUE(engines.accepts(cudnn_work(line(9))));
}

TEST_F(CudnnEngines, AreNotGivenUpIfCudnnHasNoRoomToStart) {
  table.create = [](Cudnn::Handle*) { return Cudnn::Status::device_allocation_failed; };
  expect_error<OutOfMemory>([&] { engines.accepts(cudnn_work(line(9))); },
                            "cudnnCreate: cuDNN has no room: no device memory");
  table = *emulator::cudnn();
  EXPECT_TRUE(engines.accepts(cudnn_work(line(9))));
}

TEST_F(CudnnEngines, ReportAFailedLaunch) {
  table.backend_execute = [](auto...) { return Cudnn::Status::bad_parameter; };
  expect_error<DeviceError>([&] { std::ignore = engines.run(cudnn_work(line(9))); },
                            "cudnnBackendExecute: cuDNN failed: a bad parameter");
}

TEST_F(CudnnEngines, AreDroppedIfTheyCannotRun) {
  table.backend_execute = [](auto...) { return Cudnn::Status::not_supported; };
  EXPECT_TRUE(engines.accepts(cudnn_work(line(9))));
  EXPECT_EQ(engines.run(cudnn_work(line(9))), EngineCache::Outcome::refused);
  EXPECT_FALSE(engines.accepts(cudnn_work(line(9))));
  EXPECT_TRUE(engines.accepts(cudnn_work(line(10))));
}

TEST_F(CudnnEngines, GoBeforeTheirHandleIsDestroyed) {
  static std::optional<int64_t> plans_then;
  table.destroy = [](Cudnn::Handle handle) {
    plans_then = emulator::cudnn_plans().alive;
    return emulator::cudnn()->destroy(handle);
  };
  const int64_t before = emulator::cudnn_plans().alive;
  EXPECT_TRUE(EngineCache(table, *gpu->context(), gpu->memory()).accepts(cudnn_work(line(9))));
  EXPECT_EQ(plans_then, before);
}

TEST_F(CudnnEngines, GetAClearWorkspaceForTheWeightGradientOfAVolume) {
  static Backend* device = nullptr;
  static std::vector<uint8_t> held(emulator::cudnn_workspace_bytes, 1);
  static const std::byte* workspace = nullptr;
  device = gpu.get();
  table.backend_set_attribute = [](Cudnn::Descriptor descriptor, Cudnn::Attribute attribute,
                                   Cudnn::Type type, int64_t count, const void* elements) {
    if (attribute == Cudnn::Attribute::variant_pack_workspace) {
      workspace = *static_cast<const std::byte* const*>(elements);
    }
    return emulator::cudnn()->backend_set_attribute(descriptor, attribute, type, count, elements);
  };
  table.backend_execute = [](auto...) {
    device->download(held.data(), workspace, std::ssize(held));
    return Cudnn::Status::success;
  };
  auto volume = nn::convolution_from("conv", {1, 1, 2, 2, 2}, {1, 1, 1, 1, 1}, float32, {});
  volume.pass = Convolution::Pass::weight_gradient;
  EXPECT_EQ(engines.run(cudnn_work({volume, float32})), EngineCache::Outcome::done);
  EXPECT_THAT(held, testing::Each(0));
}

TEST(CudnnLibrary, IsWhereTheVariableSays) {
  const test::ScopedVariable chosen("INGOT_CUDNN", "/no/such/libcudnn.so.9");
  expect_error_with<DeviceError>([] { load_cudnn(find_cudnn()); },
                                 {"cannot load cuDNN: /no/such/libcudnn.so.9"});
  expect_error<DeviceError>([] { load_cudnn("libm.so.6"); },
                            "libm.so.6 has no cudnnGetCudartVersion; install cuDNN 9");
  const test::ScopedVariable off("INGOT_CUDNN", "none");
  EXPECT_EQ(find_cudnn(), "");
}

TEST(CudnnLibrary, HasEveryFunctionOfTheTable) {
  const std::string path = find_cudnn();
  if (path.empty()) GTEST_SKIP() << "cuDNN is not installed";
  EXPECT_THAT(load_cudnn(path).get_error_string(Cudnn::Status::not_supported),
              testing::HasSubstr("NOT_SUPPORTED"));
}

}  // namespace
}  // namespace ingot::routines
