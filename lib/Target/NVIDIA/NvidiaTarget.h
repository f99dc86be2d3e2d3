#ifndef MLAC_LIB_TARGET_NVIDIA_NVIDIATARGET_H
#define MLAC_LIB_TARGET_NVIDIA_NVIDIATARGET_H

#include "lib/Target/BackEnd.h"
#include "lib/Target/GpuTarget.h"

namespace mlac::nvidia {

class NvidiaTarget final : public GpuTarget {
public:
  NvidiaTarget(llvm::StringRef name, llvm::StringRef ptxVersion,
               llvm::ArrayRef<llvm::StringRef> features, GpuLimits limits,
               llvm::ArrayRef<const MatrixAtom *> atoms)
      : GpuTarget(name, features, limits),
        backEnd{"nvptx64-nvidia-cuda", name, ptxVersion}, atoms(atoms) {}

  llvm::ArrayRef<const MatrixAtom *> getMatrixAtoms() const override {
    return atoms;
  }

  // CodeGen.cpp
  Flavor getFlavor() const override { return NVVM; }
  llvm::StringRef getAssemblyName() const override { return "ptx"; }
  llvm::Error optimize(llvm::Module &module) const override;
  llvm::Expected<CodeObject> emitObject(llvm::Module &module) const override;
  llvm::Expected<std::string> emitAssembly(llvm::Module &module) const override;

  // Threads.cpp
  mlir::Value getThreadId(Emitter &b) const override;
  mlir::Value getBlockId(Emitter &b) const override;
  mlir::Value getBlockCount(Emitter &b) const override;
  mlir::Value makeUniform(Emitter &b, mlir::Value value) const override;
  mlir::Value shuffleXor(Emitter &b, mlir::Value value,
                         int mask) const override;
  void syncBlock(Emitter &b) const override;
  void tradeRegisters(Emitter &b, int64_t from, int64_t to) const override;

  // Barriers.cpp
  void initBarrier(Emitter &b, mlir::Value barrier,
                   int64_t arrivals) const override;
  void arrive(Emitter &b, mlir::Value barrier) const override;
  void arriveAfterCopies(Emitter &b, mlir::Value barrier) const override;
  void waitBarrier(Emitter &b, mlir::Value barrier,
                   mlir::Value phases) const override;
  void fenceForMatrixUnit(Emitter &b) const override;

  // Moves.cpp
  void copyChunk(Emitter &b, mlir::Value to, mlir::Value from,
                 mlir::Value valid, bool streaming) const override;
  llvm::ArrayRef<Coord> getMatrixMoveLanes() const override;
  llvm::SmallVector<mlir::Value> loadMatrices(Emitter &b, mlir::Value address,
                                              int count,
                                              bool transposed) const override;
  void storeMatrices(Emitter &b, mlir::Value address, mlir::ValueRange words,
                     bool transposed) const override;

private:
  BackEnd backEnd;
  llvm::SmallVector<const MatrixAtom *, 2> atoms;
};

llvm::ArrayRef<NvidiaTarget> getTargets();

/// How lanes share an 8x8 block in every matrix instruction: four lanes to a
/// row, two adjacent elements each.
inline constexpr Coord kFragmentLanes[] = {
    {0, 2}, {0, 4}, {1, 0}, {2, 0}, {4, 0}};

const MatrixAtom &getWgmma();

} // namespace mlac::nvidia

#endif // MLAC_LIB_TARGET_NVIDIA_NVIDIATARGET_H
