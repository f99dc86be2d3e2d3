// Loading host code, and the thread pool.

#include "test/unit/runtime/CountingAllocator.h"
#include "test/unit/runtime/TestBundle.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <thread>

using namespace mlac::test;

static int64_t getTotal(const TestBundle &bundle) {
  int64_t total = 0;
  EXPECT_THAT(bundle.update(total), succeeds());
  return total;
}

TEST(Host, KeepsObjectsApart) {
  TestBundle first(makeIntegerFunction("version"), {getHostObject(1)});
  TestBundle second(makeIntegerFunction("version"), {getHostObject(2)});
  ASSERT_THAT(first.load(), succeeds());
  ASSERT_THAT(second.load(), succeeds());
  EXPECT_EQ(getTotal(first), 1);
  EXPECT_EQ(getTotal(second), 2);
}

TEST(Host, AvoidsCodeThatNeedsMissingFeatures) {
  Object demanding = getHostObject(2);
  demanding.features = {"teleport"};
  TestBundle alone(makeIntegerFunction("version"), {demanding});
  EXPECT_THAT(alone.load(), failsWith(MLAC_ERROR_NOT_FOUND, "lacks: teleport"));

  TestBundle both(makeIntegerFunction("version"),
                  {demanding, getHostObject(1)});
  ASSERT_THAT(both.load(), succeeds());
  EXPECT_EQ(getTotal(both), 1);
}

TEST(Host, RefusesBrokenCode) {
  EXPECT_THAT(TestBundle(makeIntegerFunction("absent")).load(),
              failsWith(MLAC_ERROR_BUNDLE, "no kernel 'absent'"));
  EXPECT_THAT(
      TestBundle(makeScaleFunction(), {{"cpu", "host", "\177ELF"}}).load(),
      failsWith(MLAC_ERROR_BUNDLE, "cannot load the cpu code"));
}

TEST(Host, GivesKernelsALargeStack) {
  TestBundle bundle(makeIntegerFunction("addOnDeepStack", "1", "4"));
  ASSERT_THAT(bundle.load(), succeeds());
  EXPECT_EQ(getTotal(bundle), 4);
}

TEST(Host, LaunchesWithoutAllocating) {
  TestBundle bundle(makeScaleFunction());
  long beforeLoad = countAllocations();
  ASSERT_THAT(bundle.load(), succeeds());
  ASSERT_GT(countAllocations(), beforeLoad);

  // Rows that interleave take the longest way through the checks.
  alignas(16) std::array<float, 16> data = {1};
  std::array arguments = {makeMatrix(data.data(), 2), makeFactor(3)};
  mlac_value y;
  size_t workspace = 0;
  long before = countAllocations();
  mlac_status inferred =
      mlac_infer(bundle.callable, arguments.data(), 2, &y, 1, &workspace);
  y.data = &data[4];
  y.strides[0] = arguments[0].strides[0] = 8;
  mlac_status launched = bundle.scale(arguments[0], arguments[1], y);
  EXPECT_EQ(countAllocations(), before);
  EXPECT_THAT((std::array{inferred, launched}), testing::Each(MLAC_OK));
  EXPECT_EQ(data[4], 3);
}

TEST(Host, ServesConcurrentCallers) {
  TestBundle bundle(makeIntegerFunction("add", R"(["scalar", 0])", "17"));
  ASSERT_THAT(bundle.load(), succeeds());
  std::array<int64_t, 6> totals{};
  {
    std::vector<std::jthread> callers(totals.size());
    for (int caller = 0; caller < 6; ++caller)
      callers[caller] = std::jthread([&, caller] {
        for (int call = 1; call <= 200; ++call) {
          ASSERT_THAT(bundle.update(totals[caller], caller), succeeds());
          ASSERT_EQ(totals[caller], 17 * call * caller);
        }
      });
  }
  EXPECT_EQ(totals[5], 17 * 200 * 5);
}

TEST(Host, WorksInAChildForkedMidLaunch) {
  TestBundle bundle(makeIntegerFunction("add", "1", "1000"));
  ASSERT_THAT(bundle.load(), succeeds());
  std::jthread busy([&](const std::stop_token &stop) {
    while (!stop.stop_requested())
      getTotal(bundle);
  });
  for (int round = 0; round < 20; ++round) {
    pid_t child = fork();
    if (child == 0) {
      alarm(20);
      _exit(getTotal(bundle) == 1000 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ASSERT_EQ(status, 0);
  }
}

TEST(Host, StartsAsManyThreadsAsItIsTold) {
  // The pool is sized once, so this needs a fresh process.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  auto exitWithProcessors = [] {
    setenv("MLAC_CPU_THREADS", "37", 1);
    TestBundle bundle(makeIntegerFunction("add", R"(["processors"])"));
    _exit(bundle.load() == MLAC_OK ? static_cast<int>(getTotal(bundle)) : 0);
  };
  EXPECT_EXIT(exitWithProcessors(), testing::ExitedWithCode(37), "");
}

TEST(Host, ServesAsADevice) {
  EXPECT_EQ(mlac_device_count(MLAC_HOST), 1);
  void *memory = nullptr;
  ASSERT_THAT(mlac_allocate(kHost, 4, &memory), succeeds());
  EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 256, 0U);
  std::array<char, 4> text{};
  EXPECT_THAT(mlac_copy_to_device(kHost, memory, "abc", 4), succeeds());
  EXPECT_THAT(mlac_copy_from_device(kHost, text.data(), memory, 4), succeeds());
  EXPECT_STREQ(text.data(), "abc");
  EXPECT_THAT(mlac_free(kHost, memory), succeeds());
  EXPECT_THAT(mlac_allocate(kHost, SIZE_MAX / 2, &memory),
              failsWith(MLAC_ERROR_SYSTEM, "out of host memory"));

  mlac_timer *timer = nullptr;
  double seconds = 0;
  ASSERT_THAT(mlac_timer_start(kHost, nullptr, &timer), succeeds());
  std::this_thread::sleep_for(std::chrono::milliseconds(10));
  ASSERT_THAT(mlac_timer_stop(timer, &seconds), succeeds());
  EXPECT_THAT(seconds, testing::AllOf(testing::Ge(0.01), testing::Lt(9)));
}

TEST(Host, ReportsAMissingDriver) {
  if (dlopen("libcuda.so.1", RTLD_LAZY))
    GTEST_SKIP() << "this machine has an NVIDIA driver";
  const char *target = nullptr;
  EXPECT_EQ(mlac_device_count(MLAC_CUDA), 0);
  EXPECT_THAT(mlac_device_target({MLAC_CUDA, 0}, &target),
              failsWith(MLAC_ERROR_DEVICE,
                        "cannot open the NVIDIA driver: libcuda.so.1"));
}
