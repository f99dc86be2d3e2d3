// What the CUDA and HIP launchers both do. Linked with each stand-in in turn.

#include "test/unit/runtime/GpuTest.h"

#include "test/unit/runtime/CountingAllocator.h"

#include <bit>
#include <thread>

using namespace mlac::test;
using testing::ElementsAre;

json mlac::test::makeGpuFunction(int sharedBytes) {
  json function = makeScaleFunction();
  function["steps"][0]["launch"]["shared_bytes"] = sharedBytes;
  return function;
}

mlac_status Gpu::launch(int gpu, int64_t rows) const {
  return bundle.scale(
      makeMatrix(std::bit_cast<void *>(0x1000L), rows, getGpu(gpu)),
      makeFactor(1.5),
      makeMatrix(std::bit_cast<void *>(0x9000L), rows, getGpu(gpu)), stream);
}

std::string Gpu::pick(int gpu, const char *target) {
  if (bundle.load(getGpu(gpu), target) != MLAC_OK)
    return mlac_last_error();
  const mlac_function *picked = mlac_callable_function(bundle.callable);
  return std::string(mlac_function_target(picked)) + " " +
         mlac_function_kind(picked);
}

std::string Gpu::request(int gpu, const char *target) {
  const char *kind = nullptr;
  if ((!target && mlac_device_target(getGpu(gpu), &target) != MLAC_OK) ||
      mlac_device_object_kind(getGpu(gpu), target, &kind) != MLAC_OK)
    return mlac_last_error();
  return std::string(target) + " " + kind;
}

TEST_F(Gpu, CountsDevices) {
  int count = mlac_device_count(getVendor().kind);
  EXPECT_EQ(count, std::ssize(getStandInGpus()));
  EXPECT_THAT(bundle.load(getGpu(count)),
              failsWith(MLAC_ERROR_ARGUMENT, "there is no device"));
}

TEST_F(Gpu, LaunchesThePlanOnTheCallersStream) {
  ASSERT_THAT(bundle.load(getGpu(0)), succeeds());
  ASSERT_THAT(launch(0), succeeds());
  EXPECT_THAT(standIn.launch.grid,
              ElementsAre(getStandInGpus()[0].processors, 1, 1));
  EXPECT_THAT(standIn.launch.block, ElementsAre(384, 1, 1));
  EXPECT_EQ(standIn.launch.sharedBytes, 60000U);
  EXPECT_EQ(standIn.launch.stream, stream);
  EXPECT_THAT(standIn.launch.words, ElementsAre(0x1000, 0x9000, 500, 4, 4));
  EXPECT_EQ(standIn.launch.factor, 1.5);

  ASSERT_THAT(launch(0, 0), succeeds());
  EXPECT_EQ(standIn.launches, 1);
}

TEST_F(Gpu, UsesItsOwnDeviceWhicheverIsCurrent) {
  setCurrentGpu(2);
  EXPECT_THAT(bundle.load(getGpu(1)), succeeds());
  EXPECT_THAT(launch(1), succeeds());
  EXPECT_EQ(standIn.launch.gpu, 1);
  EXPECT_THAT(standIn.launch.grid,
              ElementsAre(getStandInGpus()[1].processors, 1, 1));
  EXPECT_THAT(launch(0), failsWith(MLAC_ERROR_ARGUMENT, ":1, found "));
  EXPECT_THAT(TestBundle(makeIntegerFunction("absent"), {getVendor().object})
                  .load(getGpu(1)),
              failsWith(MLAC_ERROR_DEVICE, "cannot load kernel 'absent'"));
  EXPECT_EQ(getCurrentGpu(), 2);
  setCurrentGpu(initialGpu);
}

TEST_F(Gpu, LoadsOncePerDeviceAndUnloadsOnClose) {
  std::vector<std::jthread> threads(8);
  for (int i = 0; i < 8; ++i)
    threads[i] = std::jthread([&, i] {
      const mlac_callable *callable = nullptr;
      EXPECT_THAT(
          mlac_load(bundle.get(), "f", getGpu(i % 2), nullptr, &callable),
          succeeds());
    });
  threads.clear();
  EXPECT_EQ(standIn.loads, 2);
  bundle = TestBundle(makeScaleFunction());
  EXPECT_EQ(standIn.modules, 0);
}

TEST_F(Gpu, LoadsAndLaunchesDuringCapture) {
  standIn.capturing = true;
  ASSERT_THAT(bundle.load(getGpu(0)), succeeds());
  long before = countAllocations();
  mlac_status status = launch(0);
  EXPECT_EQ(countAllocations(), before);
  EXPECT_THAT(status, succeeds());
  EXPECT_EQ(standIn.allocations + standIn.synchronizations, 0);

  // The thread's capture mode is strict again.
  void *memory = nullptr;
  EXPECT_THAT(mlac_allocate(getGpu(0), 1, &memory),
              failsWith(MLAC_ERROR_DEVICE, "cannot allocate"));
}

TEST_F(Gpu, CopiesMemory) {
  void *memory = nullptr;
  std::string text = "...";
  ASSERT_THAT(mlac_allocate(getGpu(2), 3, &memory), succeeds());
  EXPECT_THAT(mlac_copy_to_device(getGpu(2), memory, "gpu", 3), succeeds());
  EXPECT_THAT(mlac_copy_from_device(getGpu(2), text.data(), memory, 3),
              succeeds());
  EXPECT_EQ(text, "gpu");
  EXPECT_THAT(mlac_free(getGpu(2), memory), succeeds());
  EXPECT_EQ(standIn.allocations, 0);
}

TEST_F(Gpu, TimesWorkAndReportsItsFaults) {
  ASSERT_THAT(bundle.load(getGpu(0)), succeeds());
  mlac_timer *timer = nullptr;
  double seconds = 0;
  ASSERT_THAT(mlac_timer_start(getGpu(0), stream, &timer), succeeds());
  EXPECT_THAT(launch(0), succeeds());
  ASSERT_THAT(mlac_timer_stop(timer, &seconds), succeeds());
  EXPECT_DOUBLE_EQ(seconds, 1e-3);

  standIn.faulted = true;
  auto reportsTheFault = failsWith(
      MLAC_ERROR_DEVICE, getVendor().fault + std::string(" (a bad access)"));
  EXPECT_THAT(mlac_synchronize(getGpu(0), stream), reportsTheFault);
  ASSERT_THAT(mlac_timer_start(getGpu(0), stream, &timer), succeeds());
  EXPECT_THAT(mlac_timer_stop(timer, &seconds), reportsTheFault);
  EXPECT_EQ(standIn.events, 0);
}
