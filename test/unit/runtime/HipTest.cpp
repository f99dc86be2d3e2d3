// What only the HIP launcher does.

#include "test/unit/runtime/GpuTest.h"

using namespace mlac::test;
using testing::HasSubstr;

extern "C" int hipGetLastError();

namespace {
/// The stand-in's GPUs.
enum : uint8_t { Gfx942, SecondGfx942, Gfx950, Gfx90a };
} // namespace

static Object makeHsaco(const char *target) {
  return {target, "hsaco", "\177ELF"};
}

Vendor mlac::test::getVendor() {
  return {MLAC_HIP, makeHsaco("gfx942"), "hipErrorIllegalAddress"};
}

TEST_F(Gpu, TakesItsTargetFromTheArchitecture) {
  EXPECT_EQ(request(Gfx942), "gfx942 hsaco");
  EXPECT_EQ(request(Gfx950), "gfx950 hsaco");
  EXPECT_THAT(request(Gfx90a), HasSubstr("hip:3 (gfx90a) runs none of the"));
  EXPECT_EQ(request(Gfx950, "gfx942"),
            "hip:2 (gfx950) cannot run code for gfx942");
}

TEST_F(Gpu, PicksOnlyItsOwnCode) {
  bundle = TestBundle(makeGpuFunction(), {getHostObject(),
                                          {"sm_80", "ptx", "text"},
                                          {"gfx942", "simulated", "\177ELF"},
                                          makeHsaco("gfx950"),
                                          makeHsaco("gfx942")});
  EXPECT_EQ(pick(Gfx942), "gfx942 hsaco");
  EXPECT_EQ(pick(Gfx950), "gfx950 hsaco");
  EXPECT_THAT(pick(Gfx90a), HasSubstr("no code that runs on hip:3 (gfx90a)"));
}

TEST_F(Gpu, RefusesAKernelThatExceedsTheLds) {
  bundle = TestBundle(makeGpuFunction(163840),
                      {makeHsaco("gfx942"), makeHsaco("gfx950")});
  EXPECT_THAT(pick(Gfx942), HasSubstr("kernel 'scale' needs 163840 bytes of "
                                      "shared memory where the GPU has 65536"));
  ASSERT_EQ(pick(Gfx950), "gfx950 hsaco");
  EXPECT_THAT(launch(Gfx950), succeeds());
}

TEST_F(Gpu, LeavesNoErrorForTheNextCaller) {
  bundle = TestBundle(makeGpuFunction(), {{"gfx942", "hsaco", "\177ELF bad"}});
  EXPECT_EQ(pick(Gfx942),
            "cannot load the gfx942 hsaco: hipErrorOther (refused)");
  EXPECT_EQ(hipGetLastError(), 0);
}

TEST_F(Gpu, RefusesMoreThreadsThanADispatchCounts) {
  json function = makeGpuFunction();
  function["steps"][0]["launch"]["threads"] = 1024;
  function["steps"][0]["launch"]["blocks"] =
      json::parse(R"(["add", ["dim", 0, 0], 4194302])");
  bundle = TestBundle(function, {makeHsaco("gfx942")});
  ASSERT_THAT(bundle.load(getGpu(Gfx942)), succeeds());
  EXPECT_THAT(launch(Gfx942, 1), succeeds());
  EXPECT_THAT(launch(Gfx942, 2),
              failsWith(MLAC_ERROR_ARGUMENT, "4194304 blocks of 1024 threads"));
  EXPECT_EQ(standIn.launches, 1);
}
