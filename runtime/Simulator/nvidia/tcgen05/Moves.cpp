// tcgen05.ld and tcgen05.st, between tensor memory and registers, and
// tcgen05.cp, from shared memory.

#include "runtime/Simulator/nvidia/MatrixDescriptor.h"
#include "runtime/Simulator/nvidia/tcgen05/TensorMemory.h"
#include "runtime/Simulator/nvidia/tcgen05/WholeWarp.h"

namespace mlac::sim::nvidia::tcgen05 {
namespace {

/// From a move's address.
struct Offset {
  unsigned lane, column;
};

/// How a warp's registers lie in tensor memory.
struct Shape {
  unsigned lanes;
  /// Those of each thread, for each repetition.
  unsigned registers;
  Offset (*locate)(unsigned thread, unsigned reg);
  /// Whether threads 16 to 31 are as many columns further on as an operand
  /// says.
  bool isSplit = false;
};

Shape getShape(std::string_view name) {
  if (name == "32x32b")
    return {32, 1,
            [](unsigned thread, unsigned reg) { return Offset{thread, reg}; }};
  if (name == "16x32bx2")
    return {
        16, 1,
        [](unsigned thread, unsigned reg) { return Offset{thread % 16, reg}; },
        true};
  if (name == "16x64b")
    return {16, 1, [](unsigned thread, unsigned reg) {
              return Offset{thread / 4 + thread % 2 * 8,
                            reg * 2 + thread / 2 % 2};
            }};
  if (name == "16x128b")
    return {16, 2, [](unsigned thread, unsigned reg) {
              return Offset{thread / 4 + reg % 2 * 8, reg / 2 * 4 + thread % 4};
            }};
  return {16, 4, [](unsigned thread, unsigned reg) {
            return Offset{thread / 4 + reg / 2 % 2 * 8,
                          reg / 4 * 8 + thread % 4 * 2 + reg % 2};
          }};
}

/// A load's operands are the registers, the address, the offset of a split
/// shape, and whether to pack. A store's registers come after the offset.
class RegisterMove {
public:
  RegisterMove(bool isLoad, Shape shape, unsigned repetitions)
      : isLoad(isLoad), shape(shape), registers(shape.registers * repetitions) {
  }

  void operator()(Thread &thread) const {
    const Warp &warp = thread.getWarp();
    Operands operands = thread.getOperands();
    if (operands.get(operands.size() - 1))
      violate("the simulator has no model of pack::16b or unpack::16b");
    std::size_t addressSlot = isLoad ? (registers + 1) / 2 : 0;
    std::size_t dataSlot = isLoad ? 0 : 1 + shape.isSplit;
    Address address(getUniform(warp, addressSlot));
    unsigned split = shape.isSplit ? operands.get(addressSlot + 1) : 0;

    auto &memory = thread.getBlock().getUnit<TensorMemory>();
    checkLanes(warp, address.lane);
    record(memory, thread, address, split);
    for (const Thread &lane : warp.lanes) {
      Operands own = lane.getOperands();
      unsigned column = address.column + lane.getLane() / 16 * split;
      for (unsigned reg = 0; reg < registers; ++reg) {
        Offset offset = shape.locate(lane.getLane(), reg);
        std::uint32_t *word =
            memory.locate(address.lane + offset.lane, column + offset.column);
        if (isLoad)
          own.setWord(dataSlot, reg, *word);
        else
          *word = own.getElement(dataSlot, reg, 32);
      }
    }
  }

private:
  void checkLanes(const Warp &warp, unsigned first) const {
    unsigned quarter = warp.index % kWarpsPerGroup * kQuarterLanes;
    if (first < quarter || first + shape.lanes > quarter + kQuarterLanes)
      violate("warp ", warp.index, " reaches only lanes ", quarter, " to ",
              quarter + kQuarterLanes - 1, " of tensor memory, not ", first,
              " to ", first + shape.lanes - 1);
    if (first % shape.lanes)
      violate("not aligned to ", shape.lanes, ": lane ", first,
              " of tensor memory");
  }

  void record(TensorMemory &memory, const Thread &thread, Address address,
              unsigned split) const {
    Region region{
        ((1U << shape.lanes / kBandLanes) - 1) << address.lane / kBandLanes,
        address.column,
        shape.isSplit ? registers : registers * kQuarterLanes / shape.lanes};
    const Operation &operation = memory.start(
        thread, isLoad ? Operation::Kind::Load : Operation::Kind::Store);
    AccessKind kind = isLoad ? AccessKind::Read : AccessKind::Write;
    memory.access(operation, kind, region);
    if (shape.isSplit) {
      region.firstColumn += split;
      memory.access(operation, kind, region);
    }
  }

  bool isLoad;
  Shape shape;
  unsigned registers;
};

Behavior decodeRegisterMove(const Qualifiers &qualifiers) {
  return oncePerWarp(RegisterMove(qualifiers[0] == "ld",
                                  getShape(qualifiers[1]),
                                  std::stoul(qualifiers[2])));
}

/// Operands: address, and the descriptor of a K-major matrix. Its `rows` repeat
/// until they fill the lanes.
auto copyRows(unsigned rows, unsigned rowChunks) {
  return always([=](Thread &thread, Operands operands) {
    constexpr unsigned kChunkBytes = MatrixDescriptor::kChunkBytes;
    constexpr unsigned kChunkWords = kChunkBytes / sizeof(std::uint32_t);
    Address address(operands.get(0));
    if (address.lane)
      violate("a copy starts at lane 0 of tensor memory, not ", address.lane);
    MatrixDescriptor source(operands.get<std::uint64_t>(1),
                            MatrixDescriptor::Version::Tcgen05);

    auto &memory = thread.getBlock().getUnit<TensorMemory>();
    const Operation &operation = memory.start(thread, Operation::Kind::Copy);
    memory.access(operation, AccessKind::Write,
                  {kAllBands, address.column, rowChunks * kChunkWords});
    for (unsigned row = 0; row < rows; ++row)
      for (unsigned chunk = 0; chunk < rowChunks; ++chunk) {
        const std::byte *from = thread.getBlock().getShared().access(
            operation.getAccessor(), AccessKind::Read,
            source.locateAlongK(row, chunk), kChunkBytes, kChunkBytes);
        for (unsigned lane = row; lane < kLanes; lane += rows)
          std::memcpy(memory.locate(lane, address.column + chunk * kChunkWords),
                      from, kChunkBytes);
      }
  });
}

} // namespace

Models getMoveModels() {
  return {
      {R"(llvm.nvvm.tcgen05.(ld|st).(32x32b|16x32bx2|16x(?:64|128|256)b).x(\d+))",
       decodeRegisterMove, kWithTensorMemory},
      {"llvm.nvvm.tcgen05.cp.128x256b.cg1", copyRows(128, 2),
       kWithTensorMemory},
      {"llvm.nvvm.tcgen05.cp.128x128b.cg1", copyRows(128, 1),
       kWithTensorMemory},
      {"llvm.nvvm.tcgen05.cp.32x128b_warpx4.cg1", copyRows(32, 1),
       kWithTensorMemory},
  };
}

} // namespace mlac::sim::nvidia::tcgen05
