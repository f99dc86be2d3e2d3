// What only the CUDA launcher does.

#include "test/unit/runtime/GpuTest.h"

using namespace mlac::test;
using testing::HasSubstr;

namespace {
/// The stand-in's GPUs.
enum : uint8_t {
  Sm90,
  SecondSm90,
  Sm86,
  Sm87,
  Sm100,
  Sm103,
  Sm121,
  Sm80,
  Sm75
};
} // namespace

static Object makeCubin(const char *target) {
  return {target, "cubin", "\177ELF"};
}
static Object makePtx(const char *target) { return {target, "ptx", "text"}; }

Vendor mlac::test::getVendor() {
  return {MLAC_CUDA, makeCubin("sm_90a"), "CUDA_ERROR_ILLEGAL_ADDRESS"};
}

TEST_F(Gpu, AsksForTheNearestTarget) {
  EXPECT_EQ(request(Sm80), "sm_80 cubin");
  EXPECT_EQ(request(Sm86), "sm_86 cubin");
  EXPECT_EQ(request(Sm87), "sm_86 ptx");
  EXPECT_EQ(request(Sm90), "sm_90a cubin");
  EXPECT_EQ(request(Sm100), "sm_100a cubin");
  EXPECT_EQ(request(Sm103), "sm_89 ptx");
  EXPECT_EQ(request(Sm121), "sm_89 ptx");
  EXPECT_THAT(request(Sm75),
              HasSubstr("cuda:8 (sm_75) runs none of the targets cpu, sm_80"));
}

TEST_F(Gpu, RunsAnOlderTargetThroughPtx) {
  EXPECT_EQ(request(Sm90, "sm_80"), "sm_80 ptx");
  EXPECT_EQ(request(Sm86, "sm_80"), "sm_80 cubin");
  EXPECT_EQ(request(Sm100, "sm_90a"),
            "cuda:4 (sm_100) cannot run code for sm_90a");
  for (const char *target : {"sm_100a", "gfx942", "cpu", "sm_", ""})
    EXPECT_THAT(request(Sm90, target), HasSubstr("cannot run code for"));
}

TEST_F(Gpu, PicksTheBestCodeThatRuns) {
  bundle = TestBundle(makeGpuFunction(),
                      {getHostObject(), makePtx("sm_80"), makeCubin("sm_80"),
                       makeCubin("sm_89"), makePtx("sm_90a"),
                       makeCubin("sm_90a"), makePtx("sm_100a")});
  EXPECT_EQ(pick(Sm90), "sm_90a cubin");
  EXPECT_EQ(pick(Sm90, "sm_80"), "sm_80 ptx");
  EXPECT_EQ(pick(Sm86), "sm_80 cubin");
  EXPECT_EQ(pick(Sm87), "sm_80 ptx");
  EXPECT_EQ(pick(Sm103), "sm_80 ptx");
  for (const char *target : {"sm_89", "sm_100a", "cpu"})
    EXPECT_THAT(pick(Sm90, target), HasSubstr("code that runs on cuda:0"));
}

TEST_F(Gpu, PassesOverCodeThatNeedsTooMuchSharedMemory) {
  json manifest = makeManifest(makeGpuFunction(101376),
                               {makePtx("sm_80"), makePtx("sm_86")});
  manifest["functions"][1]["steps"][0]["launch"]["shared_bytes"] = 101377;
  bundle = TestBundle::open(pack(manifest.dump(), "texttext"));
  EXPECT_EQ(pick(Sm90), "sm_86 ptx");
  EXPECT_EQ(pick(Sm86), "sm_80 ptx");
  EXPECT_THAT(pick(Sm86, "sm_86"),
              HasSubstr("sm_86 (ptx, whose kernel 'scale' needs 101377 bytes "
                        "of shared memory where the GPU has 101376)"));
}

TEST_F(Gpu, PassesOverCodeThatNeedsANewerDriver) {
  json manifest =
      makeManifest(makeGpuFunction(), {makePtx("sm_80"), makePtx("sm_86")});
  manifest["objects"][0]["driver"] = {13, 1};
  manifest["objects"][1]["driver"] = {13, 2};
  bundle = TestBundle::open(pack(manifest.dump(), "texttext"));
  EXPECT_EQ(pick(Sm86), "sm_80 ptx");
  EXPECT_THAT(pick(Sm86, "sm_86"),
              HasSubstr("sm_86 (ptx, which needs a driver for version 13.2 "
                        "where this one is for 13.1)"));
}

TEST_F(Gpu, KeepsTheLargestSharedMemoryOfAKernel) {
  json function = makeGpuFunction(200000);
  function["steps"][1] = makeGpuFunction()["steps"][0];
  bundle = TestBundle(function, {makePtx("sm_90a")});
  ASSERT_THAT(bundle.load(getGpu(Sm90)), succeeds());
  EXPECT_THAT(launch(Sm90), succeeds());
  EXPECT_EQ(standIn.launches, 2);
  EXPECT_STREQ(standIn.launch.image, "text");
}

TEST_F(Gpu, ExplainsWhyCodeDoesNotLoad) {
  EXPECT_EQ(pick(Sm86), "'f' has no code that runs on cuda:2 (sm_86); it is "
                        "compiled for sm_90a (cubin)");
  bundle = TestBundle(makeGpuFunction(), {{"sm_90a", "ptx", "bad"}});
  EXPECT_EQ(pick(Sm90),
            "cannot load the sm_90a ptx: CUDA error 218\nline 1: syntax error");
}

TEST_F(Gpu, OverlapsOnlyCodeThatCanWait) {
  ASSERT_THAT(bundle.load(getGpu(Sm90)), succeeds());
  ASSERT_THAT(launch(Sm90), succeeds());
  EXPECT_FALSE(standIn.launch.overlaps);
  StandInLaunch ordinary = standIn.launch;

  json function = makeGpuFunction();
  function["steps"][0]["launch"]["overlaps"] = true;
  bundle = TestBundle(function, {makeCubin("sm_90a"), makePtx("sm_80")});
  standIn.capturing = true;
  for (const char *target : {"sm_90a", "sm_80"}) {
    ASSERT_THAT(bundle.load(getGpu(Sm90), target), succeeds());
    ASSERT_THAT(launch(Sm90), succeeds());
    const StandInLaunch &last = standIn.launch;
    EXPECT_EQ(last.overlaps, target == std::string("sm_90a"));
    EXPECT_EQ(std::tie(last.grid, last.block, last.sharedBytes, last.stream,
                       last.words),
              std::tie(ordinary.grid, ordinary.block, ordinary.sharedBytes,
                       ordinary.stream, ordinary.words));
  }
}

TEST_F(Gpu, AsksOnlyForWhatPtxasAndTheDriverAllow) {
  // Versions are as the driver gives them.
  auto choose = [](int gpu, int driver, int ptxas,
                   const char *wanted = nullptr) -> std::string {
    standIn.cudaVersion = driver;
    const char *target = nullptr, *kind = nullptr;
    if (mlac_device_code(getGpu(gpu), wanted, ptxas / 1000, ptxas % 1000 / 10,
                         &target, &kind) != MLAC_OK)
      return mlac_last_error();
    return std::string(target) + " " + kind;
  };
  EXPECT_EQ(choose(Sm90, 12'020, 12'090), "sm_90a cubin");
  EXPECT_EQ(choose(Sm90, 13'000, 12'040), "sm_90a cubin");
  EXPECT_EQ(choose(Sm90, 12'080, 13'000), "sm_90a ptx");
  EXPECT_EQ(choose(Sm90, 12'080, 0), "sm_90a ptx");
  EXPECT_EQ(choose(Sm90, 12'000, 13'000), "sm_86 ptx");
  EXPECT_EQ(choose(Sm100, 13'000, 12'080), "sm_100a ptx");
  EXPECT_EQ(choose(Sm100, 12'080, 12'090), "sm_100a cubin");
  EXPECT_EQ(choose(Sm100, 12'080, 12'080), "sm_89 ptx");
  EXPECT_EQ(choose(Sm86, 12'080, 13'000, "sm_80"), "sm_80 ptx");
  EXPECT_THAT(choose(Sm100, 12'080, 13'000, "sm_100a"),
              HasSubstr("is for CUDA 12.8, but PTX for sm_100a needs 12.9"));
  EXPECT_THAT(choose(Sm90, 13'000, 13'000, "sm_100a"),
              HasSubstr("cannot run code for sm_100a"));
}

TEST_F(Gpu, MendsTheMapsThatOldDriversMakeOfSmallTensors) {
  json function = makeGpuFunction();
  function["steps"][0]["launch"]["tensor_maps"] = json::parse(R"([{
    "start": {"pointer": 0}, "element_bytes": 4, "axes": [
      {"size": ["dim", 0, 0], "stride": 64, "box": 8},
      {"size": 32, "stride": 1, "box": 128}]}])");
  bundle = TestBundle(function, {makeCubin("sm_100a")});
  ASSERT_THAT(bundle.load(getGpu(Sm100)), succeeds());
  standIn.takesMap = true;
  auto getClearedBits = [&](int driver, int64_t rows) {
    standIn.cudaVersion = driver;
    EXPECT_THAT(launch(Sm100, rows), succeeds());
    return ~standIn.map[1];
  };
  // With 256 bytes from row to row, the 513th starts at 128 KiB.
  EXPECT_EQ(getClearedBits(13'010, 512), 1U << (85 - 64));
  EXPECT_EQ(getClearedBits(13'010, 513), 0U);
  EXPECT_EQ(getClearedBits(13'020, 512), 0U);
}
