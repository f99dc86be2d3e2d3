#include "runtime/Simulator/nvidia/tcgen05/InstructionDescriptor.h"

#include "runtime/Simulator/NarrowFloat.h"
#include "runtime/Simulator/Violation.h"

namespace mlac::sim::nvidia::tcgen05 {
namespace {

template <auto Decode, unsigned Bits, unsigned PerChunk>
const ElementType *tabulate() {
  static const ElementType type = [] {
    ElementType made{Bits, PerChunk};
    for (unsigned code = 0; code < 1U << Bits; ++code)
      made.values.push_back(Decode(code));
    return made;
  }();
  return &type;
}

const ElementType *getElementType(MmaKind kind, unsigned code) {
  switch (kind) {
  case MmaKind::F16:
    if (code == 0)
      return tabulate<decodeF16, 16, 8>();
    if (code == 1)
      return tabulate<decodeBf16, 16, 8>();
    break;
  case MmaKind::F8F6F4:
  case MmaKind::MxF8F6F4:
    if (code == 0)
      return tabulate<decodeE4m3fn, 8, 16>();
    if (code == 1)
      return tabulate<decodeE5m2, 8, 16>();
    if (code == 3 || code == 4)
      violate("the simulator has no model of FP6");
    if (code == 5)
      return tabulate<decodeE2m1, 4, 16>();
    break;
  case MmaKind::MxF4:
  case MmaKind::MxF4NvF4:
    if (code == 1)
      return tabulate<decodeE2m1, 4, 32>();
  }
  violate("this kind of product has no element type ", code);
}

/// The format leaves a set top bit undefined.
float decodeUe4m3(std::uint8_t bits) {
  return bits & 0x80 ? NAN : decodeE4m3fn(bits);
}

} // namespace

InstructionDescriptor::InstructionDescriptor(std::uint32_t bits,
                                             const MmaForm &form) {
  auto field = [bits](unsigned position, unsigned width) {
    return bits >> position & ((1U << width) - 1);
  };
  bool isScaled = form.blockSize != 0;
  if (bits & ~(isScaled ? 0x7fffffb0U : 0x1f7fffb0U))
    violate("instruction descriptor 0x", std::hex, bits,
            " sets reserved bits, or a mode that has no model");
  if (!isScaled && field(4, 2) != 1)
    violate("the simulator has no model of an accumulator that is not f32");

  a = {.type = getElementType(form.kind, field(7, 3)),
       .rows = field(24, 5) * 16,
       .isNegated = field(13, 1) != 0,
       .isTransposed = field(15, 1) != 0,
       .firstScale = field(29, 2)};
  b = {.type = getElementType(form.kind, field(10, 3)),
       .rows = field(17, 6) * 8,
       .isNegated = field(14, 1) != 0,
       .isTransposed = field(16, 1) != 0,
       .firstScale = isScaled ? field(4, 2) : 0};
  if (form.kind == MmaKind::F16 && a.type != b.type)
    violate("the simulator has no model of f16 times bf16");
  if (form.aInTensorMemory && a.type->bits == 4 && a.type->perChunk == 16)
    violate("the simulator has no model of padded FP4 in tensor memory");
  checkShape(form);
  if (isScaled) {
    decodeScale = field(23, 1) ? decodeE8m0 : decodeUe4m3;
    checkScales(form);
  }
}

void InstructionDescriptor::checkShape(const MmaForm &form) const {
  if (a.rows != 128 && (form.blockSize || a.rows != 64))
    violate("M is ", form.blockSize ? "128" : "64 or 128", ", not ", a.rows);
  for (const Operand &operand : {a, b})
    if (operand.isTransposed && operand.type->bits == 4)
      violate("FP4 must be K-major");
  if (a.isTransposed && form.aInTensorMemory)
    violate("A must be K-major in tensor memory");

  // The second condition is CUTLASS's, and stricter than the ISA.
  bool isCoarse = (b.isTransposed && b.type->bits == 8) ||
                  (form.aInTensorMemory && a.rows == 128);
  unsigned step = isCoarse ? 16 : 8;
  if (b.rows == 0 || b.rows > 256 || b.rows % step)
    violate("N is a multiple of ", step, " up to 256, not ", b.rows);
}

void InstructionDescriptor::checkScales(const MmaForm &form) const {
  if (decodeScale == decodeUe4m3 && form.blockSize != 16)
    violate("ue4m3 scales need block16");
  unsigned count = getDepth() / form.blockSize;
  for (const Operand &operand : {a, b})
    if (operand.firstScale % count)
      violate("a row's ", count, " scales cannot start at byte ",
              operand.firstScale);
}

} // namespace mlac::sim::nvidia::tcgen05
