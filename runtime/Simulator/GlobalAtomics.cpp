// LLVM's atomics in global memory, and its fences for the whole device.
//
// The kernel's own code makes each access, between one of these models and
// `global.unlock`.

#include "runtime/Simulator/GlobalHistory.h"

namespace mlac::sim {
namespace {

/// Qualifiers: the instruction, and whether its result is unused.
/// Operands: the host address, which it sets; the address; the size.
Behavior decodeAtomic(const Qualifiers &qualifiers) {
  bool isStore = qualifiers[0] == "store", isLoad = qualifiers[0] == "load";
  GlobalUse use = GlobalUse::AtomicRead;
  if (!isLoad)
    use = isStore || !qualifiers[1].empty() ? GlobalUse::AtomicWrite
                                            : GlobalUse::AtomicFetch;
  return [=](Thread &thread, Operands operands) {
    Block &block = thread.getBlock();
    // This thread may be polling for that block, whose fault is the one
    // reported.
    if (block.getGrid().failedBlock < block.getIndex())
      violate("a lower block has failed");
    GlobalHistory &history = block.getGrid().history;
    auto address = operands.get<Slot>(1);
    std::unique_lock lock(history.atomicMutex);
    std::byte *host = block.accessGeneric(thread, use, address, operands.get(2),
                                          operands.get(2));
    operands.set(0, reinterpret_cast<Slot>(host));
    if (isStore)
      history.forget(address);
    history.receive(thread, address);
    if (!isLoad)
      history.send(thread, address);
    lock.release();
  };
}

void unlock(Thread &thread, Operands) {
  thread.getBlock().getGrid().history.atomicMutex.unlock();
}

Behavior decodeFence(const Qualifiers &qualifiers) {
  bool acquires = qualifiers[0] != "release";
  bool releases = qualifiers[0] != "acquire";
  return [=](Thread &thread, Operands) {
    if (acquires)
      GlobalOrder::of(thread).acquire(thread);
    if (releases)
      GlobalOrder::of(thread).release(thread);
  };
}

void allowCollidingStores(Thread &thread, Operands) {
  thread.getBlock().allowCollidingStores();
}

} // namespace

bool hasReleaseFence(const Image &image) {
  return std::ranges::any_of(
      std::span(image.sites, image.siteCount), [](const Site &site) {
        std::string_view name = site.instruction;
        return name.starts_with("global.fence.") && !name.ends_with("acquire");
      });
}

Models getGlobalAtomicModels() {
  return {
      {"global.(load|store|atomicrmw|cmpxchg)(.unused)?", decodeAtomic},
      {"global.unlock", always(unlock)},
      {"global.fence.(acquire|release|acq_rel|seq_cst)", decodeFence},
      {"global.colliding_stores", always(allowCollidingStores)},
  };
}

} // namespace mlac::sim
