// Loads from global memory straight into LDS, and the wait that ends them.

#include "runtime/Simulator/amd/Wave.h"

#include <map>

namespace mlac::sim::amd {
namespace {

constexpr std::uint32_t kWordBytes = 4;

/// Both kinds of load add a constant below this to both of their addresses.
constexpr std::uint32_t kConstantLimit = 4096;

/// A pointer to a buffer has 128 bits on the chip and 64 on the host, so here
/// it is a handle for one of these.
struct Buffer {
  std::uint64_t base, size;
  auto operator<=>(const Buffer &) const = default;
};

class Buffers : public Unit {
public:
  explicit Buffers(Block &) {}

  Slot add(Buffer buffer) {
    auto [entry, isNew] = handles.emplace(buffer, kFirstHandle + all.size());
    if (isNew)
      all.push_back(buffer);
    return entry->second;
  }

  Buffer get(Slot handle) const {
    if (handle - kFirstHandle >= all.size())
      violate("the simulator has no model of a buffer that is not from "
              "make.buffer.rsrc");
    return all[handle - kFirstHandle];
  }

private:
  static constexpr Slot kFirstHandle = Slot{1} << 61;

  std::map<Buffer, Slot> handles;
  std::vector<Buffer> all;
};

/// Operands: result, base, stride, size, and the descriptor's last word.
void makeBuffer(Thread &thread, Operands operands) {
  constexpr std::uint32_t kDataFormat = 15U << 15, kAddsLane = 1U << 23,
                          kType = 3U << 30;
  std::uint32_t flags = operands.get(4);
  // The data format 0 unbinds a buffer, even for loads that use no format.
  if (operands.get(2) || !(flags & kDataFormat) || flags & (kAddsLane | kType))
    violate("the simulator has no model of a buffer with the stride ",
            operands.get(2), " and the flags 0x", std::hex, flags);
  auto size = operands.get<std::uint64_t>(3);
  if (size > UINT32_MAX)
    violate("a buffer's size has 32 bits, too few for ", size);
  operands.set(0, thread.getBlock().getUnit<Buffers>().add(
                      {operands.get<std::uint64_t>(1), size}));
}

/// The loads of each wave that are in flight, oldest first.
///
/// The chip's counter also counts ordinary loads and stores, which could only
/// make a wait cover more. LLVM may move, merge or scalarise those, so a kernel
/// cannot rely on them.
struct Queues : Unit {
  explicit Queues(Block &block) : waves(block.getWarps().size()) {}

  /// The addresses of the copies in LDS that make up one instruction.
  using Load = std::vector<std::uint32_t>;
  std::vector<std::deque<Load>> waves;
};

std::deque<Queues::Load> &getQueue(const Thread &thread) {
  return thread.getBlock().getUnit<Queues>().waves[thread.getWarp().index];
}

/// The global address of the word at `offset` of what a lane loads, or nothing
/// if that reads as zero.
using Locate = std::optional<std::uint64_t> (*)(const Thread &lane,
                                                std::uint32_t offset);

/// Operands: address, LDS address, size, constant, cache policy.
std::optional<std::uint64_t> locateInMemory(const Thread &lane,
                                            std::uint32_t offset) {
  return lane.getOperands().get<std::uint64_t>(0) + offset;
}

/// Operands: buffer, LDS address, size, the lane's offset, the wave's offset,
/// constant, cache policy.
std::optional<std::uint64_t> locateInBuffer(const Thread &lane,
                                            std::uint32_t offset) {
  constexpr std::uint32_t kSwizzles = 1U << 3;
  Operands operands = lane.getOperands();
  if (operands.get(6) & kSwizzles)
    violate("the simulator has no model of a swizzled buffer");
  Buffer buffer = lane.getBlock().getUnit<Buffers>().get(operands.get<Slot>(0));
  std::uint64_t checked = std::uint64_t{operands.get(3)} + offset;
  if (checked >= buffer.size &&
      static_cast<std::uint32_t>(checked) >= buffer.size)
    return std::nullopt;
  // Sources disagree on these cases, so a kernel must not depend on them.
  std::uint64_t total = checked + operands.get(4);
  if (total + kWordBytes > buffer.size)
    violate("the simulator has no model of a word that is outside its buffer "
            "only in part, by the scalar offset, or by a carry: offset ",
            total, " of ", buffer.size, " bytes");
  return buffer.base + total;
}

/// Lane i's bytes go i places after the one address that the wave gives.
void startLoad(Thread &thread, LaneMask active, Locate locate,
               std::uint32_t constant) {
  Block &block = thread.getBlock();
  std::uint32_t base = thread.getOperands().get(1);
  std::uint32_t size = thread.getOperands().get(2);
  if (size != 4 && size != 16)
    violate("the simulator has no model of a load of ", size, " bytes to LDS");
  if (size == 16 && block.getImage().chip == std::string_view("gfx942"))
    violate("gfx942 lacks this instruction for 16 bytes");
  if (constant >= kConstantLimit)
    violate("the simulator has no model of the constant offset ",
            static_cast<std::int32_t>(constant));
  // Words need only be aligned to words, but larger copies are checked faster.
  std::uint32_t piece = (base + constant) % size ? kWordBytes : size;

  Queues::Load &load = getQueue(thread).emplace_back();
  thread.getWarp().forEachLane(active, [&](const Thread &lane) {
    if (lane.getOperands().get(1) != base)
      violate("lanes ", thread.getLane(), " and ", lane.getLane(),
              " pass different addresses in LDS");
    std::uint32_t target = base + constant + lane.getLane() * size;
    std::byte *to = nullptr;
    for (std::uint32_t byte = 0; byte < size; byte += kWordBytes) {
      if (byte % piece == 0) {
        to = block.getShared().startCopy(thread.getAccessor(), target + byte,
                                         piece);
        load.push_back(target + byte);
      }
      // Nothing may touch the bytes before they land, so they can be there now.
      std::uint32_t word = 0;
      if (auto from = locate(lane, constant + byte))
        std::memcpy(&word,
                    block.accessGlobal(lane, GlobalUse::Read, *from, kWordBytes,
                                       kWordBytes),
                    kWordBytes);
      std::memcpy(to + byte % piece, &word, kWordBytes);
    }
  });
}

auto load(Locate locate, unsigned constantOperand) {
  return always(inStep([=](Thread &thread, LaneMask active) {
    startLoad(thread, active, locate,
              thread.getOperands().get(constantOperand));
  }));
}

/// The operand packs three counts. That of vector memory is in bits 15:14 and
/// 3:0; the others wait for nothing that is late here.
void wait(Thread &thread, LaneMask) {
  std::uint32_t counts = thread.getOperands().get(0);
  std::size_t left = (counts >> 14 & 3) << 4 | (counts & 15);
  // The bytes become the wave's own stores, made at its wait.
  for (auto &queue = getQueue(thread); queue.size() > left; queue.pop_front())
    for (std::uint32_t address : queue.front())
      thread.getBlock().getShared().landCopy(address, thread.getWarp().now());
}

} // namespace

Models getDirectLoadModels() {
  return {
      {"llvm.amdgcn.make.buffer.rsrc.p8.p[01]", always(makeBuffer)},
      {"llvm.amdgcn.raw.ptr.buffer.load.lds", load(locateInBuffer, 5)},
      {"llvm.amdgcn.(?:global.load.lds|load.to.lds.p1)",
       load(locateInMemory, 3)},
      {"llvm.amdgcn.s.waitcnt", always(inStep(wait))},
  };
}

} // namespace mlac::sim::amd
