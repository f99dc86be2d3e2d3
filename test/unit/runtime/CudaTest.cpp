// The CUDA launcher, against the stand-in driver.

#include "test/unit/runtime/CountingAllocator.h"
#include "test/unit/runtime/StandInDriver.h"
#include "test/unit/runtime/TestBundle.h"

#include <bit>
#include <thread>

using namespace mlac::test;
using testing::ElementsAre;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cuCtxGetCurrent(void **);
int cuCtxPushCurrent_v2(void *);
int cuCtxPopCurrent_v2(void **);
}
// NOLINTEND(readability-identifier-naming)

static constexpr mlac_device kHopper = {MLAC_CUDA, 0};
static constexpr mlac_device kSecondHopper = {MLAC_CUDA, 1};
static constexpr mlac_device kAmpere = {MLAC_CUDA, 2};

static Object makeCubin(const char *target) {
  return {target, "cubin", "\177ELF"};
}
static Object makePtx(const char *target) { return {target, "ptx", "text"}; }

static void *getCurrentContext() {
  void *context = nullptr;
  cuCtxGetCurrent(&context);
  return context;
}

namespace {
struct Cuda : testing::Test {
  void SetUp() override { standIn = {}; }
  void TearDown() override { EXPECT_EQ(getCurrentContext(), nullptr); }

  mlac_status launch(mlac_device device, int64_t rows = 500) {
    return bundle.scale(
        makeMatrix(std::bit_cast<void *>(0x1000L), rows, device),
        makeFactor(1.5),
        makeMatrix(std::bit_cast<void *>(0x9000L), rows, device), stream);
  }

  TestBundle bundle{makeScaleFunction(), {makeCubin("sm_90a")}};
  mlac_stream stream = this;
};
} // namespace

TEST_F(Cuda, NamesDevices) {
  EXPECT_EQ(mlac_device_count(MLAC_CUDA), 3);
  const char *target = nullptr;
  ASSERT_THAT(mlac_device_target(kHopper, &target), succeeds());
  EXPECT_STREQ(target, "sm_90a");
  ASSERT_THAT(mlac_device_target(kAmpere, &target), succeeds());
  EXPECT_STREQ(target, "sm_86");
  EXPECT_THAT(mlac_device_target({MLAC_CUDA, 3}, &target),
              failsWith(MLAC_ERROR_ARGUMENT, "there is no device cuda:3"));
}

TEST_F(Cuda, LaunchesThePlanOnTheCallersStream) {
  ASSERT_THAT(bundle.load(kHopper), succeeds());
  ASSERT_THAT(launch(kHopper), succeeds());
  EXPECT_THAT(standIn.launch.grid, ElementsAre(132, 1, 1));
  EXPECT_THAT(standIn.launch.block, ElementsAre(384, 1, 1));
  EXPECT_EQ(standIn.launch.sharedBytes, 200000U);
  EXPECT_EQ(standIn.launch.stream, stream);
  EXPECT_THAT(standIn.launch.words, ElementsAre(0x1000, 0x9000, 500, 4, 4));
  EXPECT_EQ(standIn.launch.factor, 1.5);

  ASSERT_THAT(launch(kHopper, 0), succeeds());
  EXPECT_EQ(standIn.launches, 1);
}

TEST_F(Cuda, UsesItsOwnDeviceWhicheverIsCurrent) {
  void *other = standInGpus.data();
  cuCtxPushCurrent_v2(other);
  EXPECT_THAT(bundle.load(kSecondHopper), succeeds());
  EXPECT_THAT(launch(kSecondHopper), succeeds());
  EXPECT_EQ(standIn.launch.context, &standInGpus[1]);
  EXPECT_EQ(standIn.launch.grid[0], 114U);
  EXPECT_EQ(getCurrentContext(), other);
  EXPECT_THAT(launch(kHopper), failsWith(MLAC_ERROR_ARGUMENT,
                                         "must be on cuda:1, found cuda:0"));
  cuCtxPopCurrent_v2(&other);
}

TEST_F(Cuda, LoadsOncePerDeviceAndUnloadsOnClose) {
  std::vector<std::jthread> threads(8);
  for (int i = 0; i < 8; ++i)
    threads[i] = std::jthread([&, i] {
      const mlac_callable *callable = nullptr;
      EXPECT_THAT(
          mlac_load(bundle.get(), "f", {MLAC_CUDA, i % 2}, nullptr, &callable),
          succeeds());
    });
  threads.clear();
  EXPECT_EQ(standIn.loads, 2);
  bundle = TestBundle(makeScaleFunction());
  EXPECT_EQ(standIn.modules, 0);
}

TEST_F(Cuda, LoadsAndLaunchesDuringCapture) {
  standIn.capturing = true;
  ASSERT_THAT(bundle.load(kHopper), succeeds());
  long before = countAllocations();
  mlac_status status = launch(kHopper);
  EXPECT_EQ(countAllocations(), before);
  EXPECT_THAT(status, succeeds());
  EXPECT_EQ(standIn.allocations + standIn.synchronizations, 0);

  // The thread's capture mode is strict again.
  void *memory = nullptr;
  EXPECT_THAT(mlac_allocate(kHopper, 1, &memory),
              failsWith(MLAC_ERROR_DEVICE, "CUDA error 900"));
}

TEST_F(Cuda, KeepsTheLargestSharedMemoryOfAKernel) {
  json function = makeScaleFunction();
  function["steps"][1] = function["steps"][0];
  function["steps"][1]["launch"]["shared_bytes"] = 60000;
  bundle = TestBundle(function, {makePtx("sm_90a"), makePtx("sm_80")});
  ASSERT_THAT(bundle.load(kHopper), succeeds());
  EXPECT_THAT(launch(kHopper), succeeds());
  EXPECT_EQ(standIn.launches, 2);
  EXPECT_STREQ(standIn.launch.image, "text");
  EXPECT_THAT(bundle.load(kAmpere),
              failsWith(MLAC_ERROR_DEVICE, "200000 bytes of shared memory"));
}

TEST_F(Cuda, PicksTheBestCodeThatRuns) {
  json function = makeScaleFunction();
  function["steps"][0]["launch"]["shared_bytes"] = 0;
  bundle = TestBundle(function,
                      {getHostObject(), makePtx("sm_80"), makeCubin("sm_80"),
                       makeCubin("sm_89"), makePtx("sm_90a"),
                       makeCubin("sm_90a"), makePtx("sm_100a")});
  auto pick = [&](mlac_device device, const char *target) -> std::string {
    if (bundle.load(device, target) != MLAC_OK)
      return "none";
    const mlac_function *picked = mlac_callable_function(bundle.callable);
    return std::string(mlac_function_target(picked)) + " " +
           mlac_function_kind(picked);
  };
  EXPECT_EQ(pick(kHopper, nullptr), "sm_90a cubin");
  EXPECT_EQ(pick(kHopper, "sm_80"), "sm_80 ptx");
  EXPECT_EQ(pick(kHopper, "sm_89"), "none");
  EXPECT_EQ(pick(kHopper, "sm_100a"), "none");
  EXPECT_EQ(pick(kHopper, "cpu"), "none");
  EXPECT_EQ(pick(kAmpere, nullptr), "sm_80 cubin");
}

TEST_F(Cuda, ExplainsWhyCodeDoesNotLoad) {
  EXPECT_THAT(bundle.load(kAmpere),
              failsWith(MLAC_ERROR_NOT_FOUND,
                        "no code that runs on cuda:2, whose target is sm_86; "
                        "it is compiled for sm_90a (cubin)"));
  EXPECT_THAT(
      TestBundle(makeScaleFunction(), {{"sm_90a", "ptx", "bad"}}).load(kHopper),
      failsWith(MLAC_ERROR_DEVICE, "cannot load the sm_90a ptx: CUDA error "
                                   "218\nline 1: syntax error"));
  EXPECT_THAT(
      TestBundle(makeIntegerFunction("add"), {makePtx("sm_80")}).load(kHopper),
      failsWith(MLAC_ERROR_DEVICE, "cannot load kernel 'add'"));
}

TEST_F(Cuda, CopiesMemory) {
  void *memory = nullptr;
  std::string text = "...";
  ASSERT_THAT(mlac_allocate(kAmpere, 3, &memory), succeeds());
  EXPECT_THAT(mlac_copy_to_device(kAmpere, memory, "gpu", 3), succeeds());
  EXPECT_THAT(mlac_copy_from_device(kAmpere, text.data(), memory, 3),
              succeeds());
  EXPECT_EQ(text, "gpu");
  EXPECT_THAT(mlac_free(kAmpere, memory), succeeds());
  EXPECT_EQ(standIn.allocations, 0);
}

TEST_F(Cuda, TimesWorkAndReportsItsFaults) {
  ASSERT_THAT(bundle.load(kHopper), succeeds());
  mlac_timer *timer = nullptr;
  double seconds = 0;
  ASSERT_THAT(mlac_timer_start(kHopper, stream, &timer), succeeds());
  EXPECT_THAT(launch(kHopper), succeeds());
  ASSERT_THAT(mlac_timer_stop(timer, &seconds), succeeds());
  EXPECT_DOUBLE_EQ(seconds, 1e-3);

  standIn.faulted = true;
  auto reportsTheFault =
      failsWith(MLAC_ERROR_DEVICE, "CUDA_ERROR_ILLEGAL_ADDRESS (a bad access)");
  EXPECT_THAT(mlac_synchronize(kHopper, stream), reportsTheFault);
  ASSERT_THAT(mlac_timer_start(kHopper, stream, &timer), succeeds());
  EXPECT_THAT(mlac_timer_stop(timer, &seconds), reportsTheFault);
  EXPECT_EQ(standIn.events, 0);
}
