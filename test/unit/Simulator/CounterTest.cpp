// AMD waves that synchronise through counters in LDS.

#include "test/unit/Simulator/AmdCode.h"
#include "test/unit/Simulator/Kernel.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlac::test;
using llvm::formatv;
using testing::AllOf;
using testing::HasSubstr;

namespace {

constexpr unsigned kTrips = 5;
constexpr const char *kSleep = "call void @llvm.amdgcn.s.sleep(i32 1)";

/// How the two ends of a counter are written.
struct Protocol {
  std::string arrive(const char *counter) const {
    return formatv(R"(
      {1}
      br i1 {2}, label %{0}.add, label %{0}.added
    {0}.add:
      atomicrmw add ptr addrspace(3) %{0}, i32 1 syncscope("{3}") {4}
      br label %{0}.added
    {0}.added:)",
                   counter, release, arrivals == 1 ? "%leads" : "true", scope,
                   addOrdering);
  }

  std::string wait(const char *counter, const char *phases) const {
    return formatv(R"(
      %{0}.goal = mul i32 {1}, {2}
      br label %{0}.poll
    {0}.sleep:
      {3}
      br label %{0}.poll
    {0}.poll:
      %{0}.value = load atomic i32, ptr addrspace(3) %{0} syncscope("workgroup") {4}, align 4
      %{0}.reached = icmp uge i32 %{0}.value, %{0}.goal
      br i1 %{0}.reached, label %{0}.go, label %{0}.sleep
    {0}.go:
      {5})",
                   counter, phases, arrivals, sleep, loadOrdering, acquire);
  }

  /// Each wave makes one arrival, or one for each lane.
  unsigned arrivals = 1;
  const char *release = kReleaseFence, *acquire = kAcquireFence;
  const char *addOrdering = "monotonic", *loadOrdering = "monotonic";
  const char *scope = "workgroup";
  const char *sleep = kSleep;
};

/// Wave 0 passes in[lane] + trip through one slot, and wave 1 adds up what the
/// opposite lane passed.
std::string buildRing(const Protocol &protocol) {
  return formatv(R"(
    %full = getelementptr i8, ptr addrspace(3) @shared, i32 1024
    %empty = getelementptr i8, ptr addrspace(3) @shared, i32 1028
    %lane = and i32 %tid, 63
    %leads = icmp eq i32 %lane, 0
    %x = load i32, ptr addrspace(1) %source
    %across = sub i32 63, %lane
    %theirs = getelementptr i32, ptr addrspace(3) @shared, i32 %across
    store i32 0, ptr %target
    br i1 %first, label %clear, label %start
  clear:
    store i64 0, ptr addrspace(3) %full
    br label %start
  start:
    {0}
    br label %trip
  trip:
    %i = phi i32 [0, %start], [%next, %again]
    %next = add i32 %i, 1
    %produces = icmp ult i32 %tid, 64
    br i1 %produces, label %produce, label %consume
  produce:
    {1}
    %sent = add i32 %x, %i
    store i32 %sent, ptr addrspace(3) %mine
    {2}
    br label %again
  consume:
    {3}
    %received = load i32, ptr addrspace(3) %theirs
    atomicrmw add ptr %target, i32 %received monotonic
    {4}
    br label %again
  again:
    %more = icmp ult i32 %next, {5}
    br i1 %more, label %trip, label %end
  end:)",
                 kFencedBarrier, protocol.wait("empty", "%i"),
                 protocol.arrive("full"), protocol.wait("full", "%next"),
                 protocol.arrive("empty"), kTrips);
}

uint32_t getSum(uint32_t thread) {
  return thread < 64 ? 0 : kTrips * (1127 - thread) + kTrips * (kTrips - 1) / 2;
}

Kernel launch(const std::string &body) { return {128, body, "gfx950"}; }

TEST(Counter, OrdersARing) {
  for (const Protocol &protocol :
       {Protocol{}, Protocol{.arrivals = 64}, Protocol{.sleep = ""},
        Protocol{.release = "",
                 .acquire = "",
                 .addOrdering = "release",
                 .loadOrdering = "acquire"}})
    launch(buildRing(protocol)).expectOutput(getSum);
}

TEST(Counter, OrdersNothingWithoutFencesOrScope) {
  for (const Protocol &protocol :
       {Protocol{.release = ""}, Protocol{.acquire = ""},
        Protocol{.scope = "wavefront"}})
    launch(buildRing(protocol)).expectFault(HasSubstr("race at offset"));
}

// A wave that never waits may finish first, and its arrivals then order
// everything. That shows as a wrong sum instead of a race.
TEST(Counter, ExposesADroppedWait) {
  Protocol protocol;
  for (const std::string &wait :
       {protocol.wait("empty", "%i"), protocol.wait("full", "%next")}) {
    Kernel kernel = launch(without(buildRing(protocol), wait));
    for (uint64_t seed = 0; seed < 8; ++seed)
      if (std::string fault = kernel.run(seed); fault.empty())
        EXPECT_NE(kernel.out[64], getSum(64)) << "seed " << seed;
      else
        EXPECT_THAT(fault, HasSubstr("race at offset"));
  }
}

TEST(Counter, ExposesADroppedBarrierAfterClearing) {
  launch(without(buildRing({}), kBareBarrier))
      .expectFault(HasSubstr("race at offset 1024"));
}

TEST(Counter, ADroppedArrivalIsADeadlock) {
  for (const Protocol &protocol : {Protocol{}, Protocol{.sleep = ""}})
    launch(without(buildRing(protocol), protocol.arrive("empty")))
        .expectFault(AllOf(HasSubstr("deadlock"),
                           HasSubstr("the counter at offset 1028 of shared "
                                     "memory, which stays at 0"),
                           HasSubstr("the counter at offset 1024 of shared "
                                     "memory, which stays at 1")));
}

TEST(Counter, SleepingForEverIsADeadlock) {
  launch(formatv(R"(
    %spins = icmp ult i32 %tid, 64
    br i1 %spins, label %spin, label %wait
  spin:
    {0}, !dbg !10
    br label %spin
  wait:
    {1})",
                 kSleep, kBareBarrier))
      .expectFault(AllOf(
          HasSubstr("s.sleep' at kernel.mlir:12:3 waits for something other"),
          HasSubstr("the barrier, which 1 of 2 waves have reached")));
}

} // namespace
