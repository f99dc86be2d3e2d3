// What the runtime hands to the simulator, which this file replaces.

#include "runtime/Simulator/Simulator.h"
#include "test/unit/runtime/TestBundle.h"

#include <dlfcn.h>

using namespace mlac;
using namespace mlac::test;

static std::function<void(void *, const sim::Launch &)> simulate;

void sim::run(void *library, const Launch &launch) {
  simulate(library, launch);
}

namespace {
struct Simulated : testing::Test {
  void SetUp() override {
    ASSERT_THAT(bundle.load(kHost, "sm_90a"), succeeds());
  }
  void TearDown() override {
    unsetenv("MLAC_SIM_SEED");
    unsetenv("MLAC_SIM_SAMPLE");
    unsetenv("MLAC_SIM_F32_SUMS");
    unsetenv("MLAC_SIM_PROCESSORS");
  }

  mlac_status launch() {
    mlac_value x = makeMatrix(&data[32], 5);
    x.strides[0] = -8;
    return bundle.scale(x, makeFactor(1), makeMatrix(&data[40], 5));
  }

  TestBundle bundle{
      makeScaleFunction(),
      {{"sm_90a", "simulated", getHostObject().bytes}, getHostObject()}};
  alignas(16) std::array<float, 60> data{};
};
} // namespace

TEST_F(Simulated, IsChosenOnlyByNameWhereHostCodeExists) {
  ASSERT_THAT(bundle.load(), succeeds());
  EXPECT_STREQ(mlac_function_kind(mlac_callable_function(bundle.callable)),
               "host");
}

TEST_F(Simulated, GetsTheLaunchAndEachOperandsBytes) {
  setenv("MLAC_SIM_SEED", "42", 1);
  setenv("MLAC_SIM_SAMPLE", "5", 1);
  setenv("MLAC_SIM_F32_SUMS", "1", 1);
  setenv("MLAC_SIM_PROCESSORS", "3", 1);
  const auto *bytes = reinterpret_cast<const std::byte *>(data.data());
  int calls = 0;
  simulate = [&](void *library, const sim::Launch &launch) {
    using testing::FieldsAre;
    ++calls;
    EXPECT_NE(dlsym(library, "scale"), nullptr);
    EXPECT_THAT(launch, FieldsAre("scale", 3, 384, 200000, testing::_,
                                  testing::_, 42, false, 5, true));
    EXPECT_EQ(*static_cast<int64_t *>(launch.parameters[3]), -8);
    ASSERT_EQ(launch.memory.size(), 2U);
    EXPECT_THAT(launch.memory[0], FieldsAre(bytes, 144, false, "x"));
    EXPECT_THAT(launch.memory[1], FieldsAre(bytes + 160, 80, true, "y"));
  };
  EXPECT_THAT(launch(), succeeds());
  EXPECT_EQ(calls, 1);
}

TEST_F(Simulated, MayWriteTheWorkspaceAndWrittenArguments) {
  json function = makeScaleFunction();
  function["arguments"][0]["written"] = true;
  function["workspace"] = json::parse(R"(["processors"])");
  bundle =
      TestBundle(function, {{"sm_90a", "simulated", getHostObject().bytes}});
  ASSERT_THAT(bundle.load(), succeeds());
  std::vector<sim::MemoryRange> ranges;
  simulate = [&](void *, const sim::Launch &launch) {
    ranges.assign(launch.memory.begin(), launch.memory.end());
  };
  std::array arguments = {makeMatrix(data.data(), 1), makeFactor(1)};
  mlac_value y = makeMatrix(&data[4], 1);
  alignas(16) std::array<std::byte, 64> workspace{};
  ASSERT_THAT(mlac_launch(bundle.callable, arguments.data(), 2, &y, 1,
                          workspace.data(), workspace.size(), nullptr),
              succeeds());
  ASSERT_EQ(ranges.size(), 3U);
  EXPECT_TRUE(ranges[0].writable);
  EXPECT_THAT(ranges[2],
              testing::FieldsAre(workspace.data(), 6, true, "workspace"));
}

TEST_F(Simulated, ReportsFaults) {
  simulate = [](void *, const sim::Launch &) { throw sim::Fault("deadlock"); };
  EXPECT_THAT(launch(), failsWith(MLAC_ERROR_FAULT, "deadlock"));
}

TEST_F(Simulated, RefusesBadSettings) {
  setenv("MLAC_SIM_SEED", "4x", 1);
  EXPECT_THAT(launch(), failsWith(MLAC_ERROR_ARGUMENT, "found '4x'"));
  setenv("MLAC_SIM_PROCESSORS", "0", 1);
  EXPECT_THAT(
      launch(),
      failsWith(MLAC_ERROR_ARGUMENT,
                "MLAC_SIM_PROCESSORS must be an integer from 1 to 1024"));
}
