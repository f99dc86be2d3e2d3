#include "runtime/Simulator/Block.h"

#include "runtime/Simulator/GlobalHistory.h"

#include <algorithm>

namespace mlac::sim {

Block::Block(const Grid &grid, std::int64_t index, std::deque<Block> &cluster,
             const Stacks &stacks, SharedMemory &shared)
    : grid(grid), index(index), cluster(cluster), shared(shared),
      memory(grid.launch.memory.begin(), grid.launch.memory.end()),
      random(grid.launch.seed + (static_cast<std::uint64_t>(index) << 32)),
      threads(grid.launch.threads),
      warps((threads.size() - 1) / grid.image.warpSize + 1),
      lanesAscend(choose(2)) {
  shared.reset();
  unsigned warpSize = grid.image.warpSize;
  for (unsigned number = 0; number < threads.size(); ++number) {
    Thread &thread = threads[number];
    Warp &warp = warps[number / warpSize];
    thread.block = this;
    thread.warp = &warp;
    thread.index = number;
    thread.lane = number % warpSize;
    thread.fiber.prepare(stacks[getRank() * threads.size() + number], runThread,
                         &thread);
    warp.lanes = {&thread - thread.lane, thread.lane + 1};
    warp.runnable = warp.alive |= thread.getLaneBit();
  }
  for (unsigned number = 0; number < warps.size(); ++number) {
    Warp &warp = warps[number];
    warp.index = number;
    warp.agent = getRank() * grid.countBlockAgents() + number;
    warp.tick();
  }
}

//===----------------------------------------------------------------------===//
// What a thread calls
//===----------------------------------------------------------------------===//

void Block::runThread(void *opaque) {
  Thread &thread = *static_cast<Thread *>(opaque);
  const Grid &grid = thread.block->grid;
  grid.image.entry(grid.launch.parameters, &thread, execute, access);
  thread.block->checkLastStore(thread);
  thread.warp->alive &= ~thread.getLaneBit();
  thread.warp->runnable |= thread.warp->meeting;
  thread.suspend();
}

/// No exception can pass through the kernel's frames, so a thread that fails
/// leaves it with the scheduler and is never resumed.
template <typename Step>
void Block::guard(Thread &thread, Step step) {
  try {
    return step();
  } catch (const Violation &violation) {
    failure = std::make_exception_ptr(Fault(
        concat(*thread.site, ", in block ", index, ", thread ", thread.index,
               " of '", grid.launch.kernel, "': ", violation.what())));
  } catch (...) {
    failure = std::current_exception();
  }
  thread.fiber.switchTo(scheduler);
}

void Block::requireSameValue(const GlobalRace &race, std::size_t size) {
  const std::byte *first = race.range->begin + race.offset;
  keptValues.emplace_back(race, std::vector(first, first + size));
}

/// Runs while the store is still the thread's site.
void Block::checkLastStore(Thread &thread) {
  if (keptValues.empty())
    return;
  guard(thread, [&] {
    for (const auto &[race, value] : keptValues)
      if (!std::equal(value.begin(), value.end(),
                      race.range->begin + race.offset))
        race.report();
  });
  keptValues.clear();
}

void Block::execute(Thread *thread, const Site *site, Slot *frame) {
  if (!site)
    return;
  thread->block->checkLastStore(*thread);
  thread->site = site;
  thread->frame = frame;
  const Grid &grid = thread->block->grid;
  thread->block->guard(*thread, [&] {
    Operands operands = thread->getOperands();
    do
      grid.behaviors[site - grid.image.sites](*thread, operands);
    while (site->repeats && !operands.get(0));
  });
}

void *Block::access(Thread *thread, const Site *site, std::uint64_t address,
                    std::uint64_t size, std::uint32_t alignment,
                    AccessKind kind) {
  Block &block = *thread->block;
  block.checkLastStore(*thread);
  thread->site = site;
  GlobalUse use = GlobalUse::Read;
  if (kind != AccessKind::Read)
    use = kind == AccessKind::Write ? GlobalUse::Write : GlobalUse::AtomicWrite;
  std::byte *host = nullptr;
  block.guard(*thread, [&] {
    host = block.accessGeneric(*thread, use, address, size, alignment);
  });
  return host;
}

static AccessKind getKind(GlobalUse use) {
  if (use == GlobalUse::Read)
    return AccessKind::Read;
  return use == GlobalUse::Write ? AccessKind::Write : AccessKind::Atomic;
}

std::byte *Block::accessGeneric(const Thread &thread, GlobalUse use,
                                std::uint64_t address, std::uint64_t size,
                                std::uint32_t alignment) const {
  auto offset = static_cast<std::uint32_t>(address);
  return address == kSharedWindow + offset
             ? shared.access(thread.getAccessor(), getKind(use), offset, size,
                             alignment)
             : accessGlobal(thread, use, address, size, alignment);
}

std::byte *Block::accessGlobal(const Thread &thread, GlobalUse use,
                               std::uint64_t address, std::uint64_t size,
                               std::uint32_t alignment) const {
  const MemoryRange &range = locateGlobal(
      memory, use == GlobalUse::AtomicRead ? AccessKind::Read : getKind(use),
      address, size, alignment);
  if (isEarly && range.writable)
    violate("the previous kernel may still use '", range.name,
            "': no griddepcontrol.wait precedes this");
  if (range.writable)
    grid.history.record(thread, use, range, address, size);
  return const_cast<std::byte *>(range.begin) +
         (address - reinterpret_cast<std::uintptr_t>(range.begin));
}

//===----------------------------------------------------------------------===//
// Scheduling
//===----------------------------------------------------------------------===//

Thread &Block::takeRunnable(Warp &warp) const {
  Thread &thread = warp.lanes[lanesAscend ? std::countr_zero(warp.runnable)
                                          : std::bit_width(warp.runnable) - 1];
  warp.runnable &= ~thread.getLaneBit();
  return thread;
}

/// A warp's turn lasts until none of its lanes can run.
void Block::switchFrom(Thread &thread) {
  Warp &warp = *thread.warp;
  thread.fiber.switchTo(warp.runnable ? takeRunnable(warp).fiber : scheduler);
}

void Block::runTurn(Warp &warp) {
  scheduler.switchTo(takeRunnable(warp).fiber);
  if (failure)
    std::rethrow_exception(failure);
  if (!warp.alive && hasExited())
    checkExit();
}

bool Block::makeProgress() {
  return std::ranges::any_of(
      units, [](auto &entry) { return entry.second->makeProgress(); });
}

void Block::checkExit() {
  try {
    for (auto &[owner, unit] : units)
      unit->checkExit();
  } catch (const Violation &violation) {
    throw Fault(concat("block ", index, " of '", grid.launch.kernel,
                       "' exits too early: ", violation.what()));
  }
}

//===----------------------------------------------------------------------===//
// Deadlocks
//===----------------------------------------------------------------------===//

/// Lanes that have met and wait for the one that acts have no reason of their
/// own.
std::string Block::describeWait(const Warp &warp) const {
  if (!warp.alive)
    return "exited";
  std::string waits;
  for (const Thread &thread : warp.lanes) {
    if (!thread.reason && !(warp.meeting & thread.getLaneBit()))
      continue;
    std::string wait =
        concat(*thread.site, " waits for ",
               thread.reason ? thread.reason() : "other lanes of the warp");
    if (waits.find(wait) == std::string::npos)
      waits += (waits.empty() ? "" : "; ") + wait;
  }
  return waits;
}

std::string Block::describeDeadlock() const {
  std::string report =
      concat("deadlock in block ", index, " of '", grid.launch.kernel, "'");
  for (std::size_t first = 0, end = 0; first < warps.size(); first = end) {
    std::string wait = describeWait(warps[first]);
    while (end < warps.size() && describeWait(warps[end]) == wait)
      ++end;
    report += end - first == 1 ? concat("\n  warp ", first)
                               : concat("\n  warps ", first, "-", end - 1);
    report += ": " + wait;
  }
  return report;
}

} // namespace mlac::sim
