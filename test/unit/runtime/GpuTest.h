// The fixture of the tests that run against a stand-in driver.

#ifndef MLAC_TEST_UNIT_RUNTIME_GPUTEST_H
#define MLAC_TEST_UNIT_RUNTIME_GPUTEST_H

#include "test/unit/runtime/StandInDriver.h"
#include "test/unit/runtime/TestBundle.h"

namespace mlac::test {

struct Vendor {
  mlac_device_kind kind;
  /// Runs on the first two GPUs.
  Object object;
  /// The driver's name for StandInError::IllegalAddress.
  const char *fault;
};

/// That of the stand-in which the program links.
Vendor getVendor();

/// A scale function that needs this much shared memory.
json makeGpuFunction(int sharedBytes = 60000);

class Gpu : public testing::Test {
protected:
  void SetUp() override { standIn = {}; }
  void TearDown() override { EXPECT_EQ(getCurrentGpu(), initialGpu); }

  static mlac_device getGpu(int index) { return {getVendor().kind, index}; }

  mlac_status launch(int gpu, int64_t rows = 500) const;

  // These give a target and a kind, such as "sm_80 ptx", or else the error.

  /// What `bundle` loads.
  std::string pick(int gpu, const char *target = nullptr);
  /// What should be compiled.
  static std::string request(int gpu, const char *target = nullptr);

  TestBundle bundle{makeGpuFunction(), {getVendor().object}};
  mlac_stream stream = this;
  int initialGpu = getCurrentGpu();
};

} // namespace mlac::test

#endif // MLAC_TEST_UNIT_RUNTIME_GPUTEST_H
