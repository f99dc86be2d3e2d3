// The word that gives a tcgen05.mma its shape and types.

#ifndef MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_INSTRUCTIONDESCRIPTOR_H
#define MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_INSTRUCTIONDESCRIPTOR_H

#include <cstdint>
#include <vector>

namespace mlac::sim::nvidia::tcgen05 {

enum class MmaKind : std::uint8_t { F16, F8F6F4, MxF8F6F4, MxF4, MxF4NvF4 };

/// What the instruction itself says.
struct MmaForm {
  MmaKind kind;
  bool aInTensorMemory;
  /// The elements along K that share a scale, or 0.
  unsigned blockSize = 0;
};

struct ElementType {
  unsigned bits;
  /// The elements in 16 bytes. Where they leave room, they come first.
  unsigned perChunk;
  /// Of each code.
  std::vector<float> values;
};

struct InstructionDescriptor {
  /// Reports a Violation if `form` does not allow `bits`.
  InstructionDescriptor(std::uint32_t bits, const MmaForm &form);

  struct Operand {
    const ElementType *type;
    /// M for A, and N for B.
    unsigned rows;
    bool isNegated;
    /// MN-major.
    bool isTransposed;
    /// The byte of a word at which a row's scales start.
    unsigned firstScale;
  };

  /// K, which always takes two chunks.
  unsigned getDepth() const { return 2 * a.type->perChunk; }

  Operand a, b;
  float (*decodeScale)(std::uint8_t) = nullptr;

private:
  void checkShape(const MmaForm &form) const;
  void checkScales(const MmaForm &form) const;
};

} // namespace mlac::sim::nvidia::tcgen05

#endif // MLAC_RUNTIME_SIMULATOR_NVIDIA_TCGEN05_INSTRUCTIONDESCRIPTOR_H
