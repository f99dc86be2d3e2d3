// tcgen05.mma for one block, with f32 accumulators and optionally block scales.

#include "runtime/Simulator/Matrix.h"
#include "runtime/Simulator/Model.h"
#include "runtime/Simulator/nvidia/MatrixDescriptor.h"
#include "runtime/Simulator/nvidia/tcgen05/InstructionDescriptor.h"
#include "runtime/Simulator/nvidia/tcgen05/TensorMemory.h"

namespace mlac::sim::nvidia::tcgen05 {
namespace {

constexpr unsigned kMaxRows = 256, kMaxDepth = 64, kMaxBlocks = 4;
constexpr unsigned kChunkBytes = MatrixDescriptor::kChunkBytes;

/// The slots that all forms share, then those of a block-scaled one.
enum OperandSlot : std::uint8_t {
  kD,
  kA,
  kB,
  kDescriptor,
  kAccumulates,
  kScalesOfA,
  kScalesOfB
};
/// Any other form has its kind where the scales would start.
constexpr std::size_t kKind = kScalesOfA;

/// An operand, indexed by k or its block, and then by m or n.
struct Decoded {
  Matrix<kMaxDepth, kMaxRows> elements;
  Matrix<kMaxBlocks, kMaxRows> scales;
};

/// Too large for a thread's stack.
struct Buffers : Unit {
  explicit Buffers(Block &) {}

  Decoded a{}, b{};
  std::vector<float> sums, blockSums;
};

/// Of two FP4 elements in a byte, the first is the low one.
float decodeElement(const InstructionDescriptor::Operand &operand,
                    const void *start, unsigned index) {
  const ElementType &type = *operand.type;
  const auto *byte =
      static_cast<const std::uint8_t *>(start) + index * type.bits / 8;
  unsigned code = *byte;
  if (type.bits == 16)
    code |= byte[1] << 8;
  else if (type.bits == 4)
    code = code >> index % 2 * 4 & 0xf;
  return operand.isNegated ? -type.values[code] : type.values[code];
}

class Product {
public:
  Product(Thread &thread, const MmaForm &form)
      : form(form), operands(thread.getOperands()),
        descriptor(operands.get(kDescriptor), form),
        accumulator(operands.get(kD)), shared(thread.getBlock().getShared()),
        memory(thread.getBlock().getUnit<TensorMemory>()),
        buffers(thread.getBlock().getUnit<Buffers>()),
        operation(memory.start(thread, Operation::Kind::Product)) {
    operation.chain = std::uint64_t{operands.get(kD)} << 32 |
                      descriptor.a.rows << 20 | descriptor.b.rows << 8 |
                      static_cast<unsigned>(form.kind);
  }

  void run() {
    if (accumulator.lane && (isFull() || accumulator.lane != kBandLanes))
      violate("D starts at lane ", isFull() ? "0" : "0 or 16", ", not ",
              accumulator.lane);
    if (form.aInTensorMemory)
      readTensorA();
    else
      readShared(descriptor.a, kA, buffers.a);
    readShared(descriptor.b, kB, buffers.b);
    if (form.blockSize) {
      readScales(descriptor.a, kScalesOfA, buffers.a);
      readScales(descriptor.b, kScalesOfB, buffers.b);
    }
    accumulate();
  }

private:
  bool isFull() const { return descriptor.a.rows == kLanes; }

  /// With M = 64, each quarter of the lanes holds 16 rows, in one of its bands.
  unsigned getLane(unsigned row) const {
    return isFull() ? row
                    : row / kBandLanes * kQuarterLanes + accumulator.lane +
                          row % kBandLanes;
  }
  unsigned getBands() const {
    return isFull() ? kAllBands : 0b01010101U << accumulator.lane / kBandLanes;
  }

  void readShared(const InstructionDescriptor::Operand &operand,
                  OperandSlot slot, Decoded &into) {
    MatrixDescriptor matrix(operands.get<std::uint64_t>(slot),
                            MatrixDescriptor::Version::Tcgen05);
    unsigned perChunk = operand.type->perChunk;
    auto read = [&](std::uint32_t address) {
      return shared.access(operation.getAccessor(), AccessKind::Read, address,
                           perChunk * operand.type->bits / 8, kChunkBytes);
    };
    bool isTransposed = operand.isTransposed;
    for (unsigned row = 0; row < operand.rows;
         row += isTransposed ? perChunk : 1)
      for (unsigned k = 0; k < descriptor.getDepth();
           k += isTransposed ? 1 : perChunk) {
        const std::byte *chunk =
            read(isTransposed ? matrix.locateAlongRows(row / perChunk, k)
                              : matrix.locateAlongK(row, k / perChunk));
        for (unsigned index = 0; index < perChunk; ++index)
          (isTransposed ? into.elements[k][row + index]
                        : into.elements[k + index][row]) =
              decodeElement(operand, chunk, index);
      }
  }

  /// A row of A is packed into consecutive columns of the lane that has D's.
  void readTensorA() {
    Address address(operands.get(kA));
    if (address.lane != accumulator.lane)
      violate("A starts at lane ", address.lane, ", but D at lane ",
              accumulator.lane);
    memory.access(operation, AccessKind::Read,
                  {getBands(), address.column, 2 * kChunkBytes / 4});
    for (unsigned row = 0; row < descriptor.a.rows; ++row) {
      const std::uint32_t *words = memory.locate(getLane(row), address.column);
      for (unsigned k = 0; k < descriptor.getDepth(); ++k)
        buffers.a.elements[k][row] = decodeElement(descriptor.a, words, k);
    }
  }

  /// A column has the scales of 32 rows, which each quarter of the lanes
  /// repeats.
  void readScales(const InstructionDescriptor::Operand &operand,
                  OperandSlot slot, Decoded &into) {
    Address address(operands.get(slot));
    if (address.lane)
      violate("scales start at lane 0, not ", address.lane);
    memory.access(
        operation, AccessKind::Read,
        {kAllBands, address.column, (operand.rows - 1) / kQuarterLanes + 1});
    for (unsigned row = 0; row < operand.rows; ++row)
      for (unsigned block = 0; block < descriptor.getDepth() / form.blockSize;
           ++block) {
        unsigned first = row % kQuarterLanes,
                 column = address.column + row / kQuarterLanes;
        auto read = [&](unsigned lane) -> std::uint8_t {
          return *memory.locate(lane, column) >>
                 8 * (operand.firstScale + block);
        };
        for (unsigned lane = first + kQuarterLanes; lane < kLanes;
             lane += kQuarterLanes)
          if (read(lane) != read(first))
            violate("lanes ", first, " and ", lane,
                    " of tensor memory hold different scales in column ",
                    column);
        into.scales[block][row] = descriptor.decodeScale(read(first));
      }
  }

  void multiply(unsigned firstK, unsigned depth, std::span<float> sums) const {
    multiplyPanels(std::span(buffers.a.elements).subspan(firstK, depth),
                   std::span(buffers.b.elements).subspan(firstK, depth), sums,
                   descriptor.b.rows);
  }

  void addScaledBlock(unsigned block) {
    buffers.blockSums.assign(buffers.sums.size(), 0);
    multiply(block * form.blockSize, form.blockSize, buffers.blockSums);
    for (unsigned m = 0, index = 0; m < descriptor.a.rows; ++m)
      for (unsigned n = 0; n < descriptor.b.rows; ++n, ++index)
        buffers.sums[index] +=
            applyScales(buffers.blockSums[index], buffers.a.scales[block][m],
                        buffers.b.scales[block][n]);
  }

  void accumulate() {
    std::size_t rows = descriptor.a.rows, columns = descriptor.b.rows;
    memory.access(operation, AccessKind::Write,
                  {getBands(), accumulator.column, descriptor.b.rows});
    auto locateRow = [&](unsigned row) {
      return memory.locate(getLane(row), accumulator.column);
    };

    buffers.sums.assign(rows * columns, 0);
    if (operands.get(kAccumulates))
      for (unsigned row = 0; row < rows; ++row)
        std::memcpy(&buffers.sums[row * columns], locateRow(row),
                    columns * sizeof(float));
    if (form.blockSize)
      for (unsigned block = 0; block < descriptor.getDepth() / form.blockSize;
           ++block)
        addScaledBlock(block);
    else
      multiply(0, descriptor.getDepth(), buffers.sums);
    for (unsigned row = 0; row < rows; ++row)
      std::memcpy(locateRow(row), &buffers.sums[row * columns],
                  columns * sizeof(float));
  }

  MmaForm form;
  Operands operands;
  InstructionDescriptor descriptor;
  Address accumulator;
  SharedMemory &shared;
  TensorMemory &memory;
  Buffers &buffers;
  Operation &operation;
};

/// The last two operands are the cta_group and the use of A's collector.
void issue(Thread &thread, const MmaForm &form) {
  Operands operands = thread.getOperands();
  if (operands.get(operands.size() - 2) != 1)
    violate("the simulator has no model of cta_group::2");
  if (operands.get(operands.size() - 1))
    violate("the simulator has no model of the collector buffer");
  Product(thread, form).run();
}

Behavior decodeUnscaled(const Qualifiers &qualifiers) {
  bool aInTensorMemory = qualifiers[0] == "tensor";
  return [=](Thread &thread, Operands operands) {
    // LLVM numbers the kinds f16, tf32, f8f6f4 and i8.
    std::uint32_t kind = operands.get(kKind);
    if (kind != 0 && kind != 2)
      violate("the simulator has no model of kind::tf32 or kind::i8");
    issue(thread, {kind ? MmaKind::F8F6F4 : MmaKind::F16, aInTensorMemory});
  };
}

auto decodeScaled(MmaKind kind) {
  return [kind](const Qualifiers &qualifiers) -> Behavior {
    MmaForm form{kind, qualifiers[0] == "tensor",
                 qualifiers[1] == "16" ? 16U : 32U};
    return [form](Thread &thread, Operands) { issue(thread, form); };
  };
}

} // namespace

Models getMmaModels() {
  return {
      {"llvm.nvvm.tcgen05.mma.(shared|tensor)", decodeUnscaled,
       kWithTensorMemory},
      {"llvm.nvvm.tcgen05.mma.(shared|tensor).mxf8f6f4.block_scale(?:.block(32)"
       ")?",
       decodeScaled(MmaKind::MxF8F6F4), kWithTensorMemory},
      {"llvm.nvvm.tcgen05.mma.(shared|tensor).mxf4.block_scale(?:.block(32))?",
       decodeScaled(MmaKind::MxF4), kWithTensorMemory},
      {"llvm.nvvm.tcgen05.mma.(shared|tensor).mxf4nvf4.block_scale.block(16|"
       "32)",
       decodeScaled(MmaKind::MxF4NvF4), kWithTensorMemory},
  };
}

} // namespace mlac::sim::nvidia::tcgen05
