#ifndef MLAC_LIB_TARGET_AMD_AMDTARGET_H
#define MLAC_LIB_TARGET_AMD_AMDTARGET_H

#include "lib/Target/BackEnd.h"
#include "lib/Target/GpuTarget.h"

namespace mlac::amd {

class AmdTarget final : public GpuTarget {
public:
  AmdTarget(llvm::StringRef name, int generation, int64_t sharedKiB);

  llvm::ArrayRef<const MatrixAtom *> getMatrixAtoms() const override {
    return atoms;
  }

  // CodeGen.cpp
  Flavor getFlavor() const override { return ROCDL; }
  llvm::StringRef getAssemblyName() const override { return "amdgcn"; }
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

  // Barriers.cpp
  llvm::StringRef getDeviceScope() const override { return "agent"; }
  void syncBlock(Emitter &b) const override;
  void syncBlockWithGlobal(Emitter &b) const override;
  mlir::Value updateShared(Emitter &b, mlir::LLVM::AtomicBinOp kind,
                           mlir::Value address,
                           mlir::Value value) const override;
  void initBarrier(Emitter &b, mlir::Value barrier,
                   int64_t arrivals) const override;
  void arrive(Emitter &b, mlir::Value barrier) const override;
  void arriveAfterCopies(Emitter &b, mlir::Value barrier) const override;
  void waitBarrier(Emitter &b, mlir::Value barrier, mlir::Value phases,
                   int64_t arrivals) const override;

  // Conversions.cpp
  mlir::Value widenPair(Emitter &b, mlir::Value word, int pair,
                        mlir::FloatType from,
                        mlir::FloatType to) const override;
  bool narrowsTo(mlir::FloatType type) const override;
  mlir::Value narrow(Emitter &b, mlir::ValueRange values,
                     mlir::FloatType to) const override;

  // Moves.cpp
  void startCopy(Emitter &b, mlir::Value to, mlir::Value from, int64_t bytes,
                 mlir::Value valid) const override;
  llvm::ArrayRef<MatrixMove> getMatrixMoves() const override;
  llvm::SmallVector<mlir::Value>
  loadMatrices(Emitter &b, const MatrixMove &move, mlir::Type element,
               mlir::Value address, int count) const override;

private:
  /// CDNA4 brought transposing reads, swaps between rows of lanes, FP4, and
  /// loads of whole chunks into LDS.
  bool isCdna4OrLater() const { return generation >= 4; }

  int generation;
  BackEnd backEnd;
  llvm::SmallVector<const MatrixAtom *> atoms;
};

llvm::ArrayRef<AmdTarget> getTargets();

llvm::ArrayRef<const MatrixAtom *> getMfmaAtoms(bool isCdna4OrLater);
llvm::SmallVector<const MatrixAtom *> getScaledMfmaAtoms();

} // namespace mlac::amd

#endif // MLAC_LIB_TARGET_AMD_AMDTARGET_H
