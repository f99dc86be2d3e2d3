#ifndef MLAC_LIB_TARGET_NVIDIA_NVIDIATARGET_H
#define MLAC_LIB_TARGET_NVIDIA_NVIDIATARGET_H

#include "lib/Target/BackEnd.h"
#include "lib/Target/GpuTarget.h"

namespace mlac::nvidia {

class NvidiaTarget final : public GpuTarget {
public:
  NvidiaTarget(llvm::StringRef name, int generation, llvm::StringRef ptxVersion,
               int64_t sharedKiB, int64_t warpsPerProcessor);

  llvm::ArrayRef<const MatrixAtom *> getMatrixAtoms() const override {
    return atoms;
  }

  // CodeGen.cpp
  Flavor getFlavor() const override { return NVVM; }
  llvm::StringRef getAssemblyName() const override { return "ptx"; }
  llvm::Error optimize(llvm::Module &module) const override;
  llvm::Expected<CodeObject> emitObject(llvm::Module &module) const override;
  llvm::Expected<std::string> emitAssembly(llvm::Module &module) const override;
  llvm::Expected<CodeObject> emitPortable(llvm::Module &module) const override;

  // Threads.cpp
  mlir::Value getThreadId(Emitter &b) const override;
  mlir::Value getLaneId(Emitter &b) const override;
  mlir::Value getBlockId(Emitter &b) const override;
  mlir::Value getBlockCount(Emitter &b) const override;
  mlir::Value makeUniform(Emitter &b, mlir::Value value) const override;
  mlir::Value shuffleXor(Emitter &b, mlir::Value value,
                         int mask) const override;
  mlir::Value sumLanes(Emitter &b, mlir::Value value) const override;
  mlir::Value voteAll(Emitter &b, mlir::Value condition) const override;
  mlir::Value elect(Emitter &b) const override;
  void syncBlock(Emitter &b) const override;
  void syncRoles(Emitter &b) const override;
  void tradeRegisters(Emitter &b, int64_t from, int64_t to) const override;
  void awaitEarlierLaunch(Emitter &b) const override;

  // Atomics.cpp
  llvm::StringRef getDeviceScope() const override { return "device"; }
  mlir::Value updateGlobal(Emitter &b, mlir::LLVM::AtomicBinOp kind,
                           mlir::Value address, mlir::Value value,
                           mlir::LLVM::AtomicOrdering ordering) const override;
  void addToGlobal(Emitter &b, mlir::Value address,
                   mlir::ValueRange values) const override;

  // Clusters.cpp
  const Clusters *getClusters() const override;

  // TensorMaps.cpp
  const TensorMaps *getTensorMaps() const override;

  // TensorMemory.cpp
  const TensorMemory *getTensorMemory() const override;

  // Conversions.cpp
  bool widensToF16(mlir::FloatType from) const override {
    return narrowsTo(from);
  }
  bool narrowsTo(mlir::FloatType type) const override;
  mlir::Value narrow(Emitter &b, mlir::ValueRange values,
                     mlir::FloatType to) const override;
  mlir::Value widenPair(Emitter &b, mlir::Value word, int pair,
                        mlir::FloatType from,
                        mlir::FloatType to) const override;

  // Barriers.cpp
  void initBarrier(Emitter &b, mlir::Value barrier,
                   int64_t arrivals) const override;
  void arrive(Emitter &b, mlir::Value barrier) const override;
  void arriveAfterCopies(Emitter &b, mlir::Value barrier) const override;
  void waitBarrier(Emitter &b, mlir::Value barrier, mlir::Value phases,
                   int64_t arrivals) const override;
  void fenceAsyncProxy(Emitter &b) const override;

  // Moves.cpp
  mlir::Value updateShared(Emitter &b, mlir::LLVM::AtomicBinOp kind,
                           mlir::Value address,
                           mlir::Value value) const override;
  void startCopy(Emitter &b, mlir::Value to, mlir::Value from, int64_t bytes,
                 mlir::Value valid) const override;
  void prefetch(Emitter &b, mlir::Value address,
                mlir::Value bytes) const override;
  llvm::ArrayRef<MatrixMove> getMatrixMoves() const override;
  llvm::SmallVector<mlir::Value>
  loadMatrices(Emitter &b, const MatrixMove &move, mlir::Type element,
               mlir::Value address, int count) const override;
  void storeMatrices(Emitter &b, const MatrixMove &move, mlir::Value address,
                     mlir::ValueRange elements) const override;

private:
  /// Hopper brought `stmatrix`, clusters, tensor maps, and a wait that suspends
  /// the thread.
  bool isHopperOrLater() const { return generation >= 90; }

  /// The compute capability, times ten.
  int generation;
  BackEnd backEnd;
  /// The first version of CUDA that reads the back end's version of PTX.
  llvm::VersionTuple ptxDriver;
  llvm::SmallVector<const MatrixAtom *> atoms;
};

llvm::ArrayRef<NvidiaTarget> getTargets();

/// How lanes divide an 8x8 block in every matrix instruction: four lanes to a
/// row, two adjacent elements each.
inline constexpr Coord kFragmentLanes[] = {
    {0, 2}, {0, 4}, {1, 0}, {2, 0}, {4, 0}};

/// Lane 0's elements of a block of 16 rows, in the order of its registers.
llvm::SmallVector<Coord, 8> getFragmentElements(int64_t columns);

/// An instruction's A or B, with 32 bytes to a row. A lane has whole words of
/// it, in the places where it would have pairs of 16-bit elements.
MatrixAtom::Operand describeOperand(int64_t rows, int64_t elementBytes);

/// Each nibble of `selector` picks one of the eight bytes for the result, or
/// with its top bit eight copies of that byte's sign.
inline mlir::Value permute(Emitter &b, mlir::Value low, mlir::Value high,
                           mlir::Value selector) {
  return b.call("llvm.nvvm.prmt", {low, high, selector}, b.getI32Type());
}

/// The low or high two e4m3 of `word`, from sm_89 on.
inline mlir::Value widenE4m3ToF16(Emitter &b, mlir::Value word, int pair) {
  return b.call("llvm.nvvm.e4m3x2.to.f16x2.rn",
                b.convert(b.shift(word, -16 * pair), b.getI16Type()),
                mlir::VectorType::get(2, b.getF16Type()));
}

/// The pointer to an i32 address in tensor memory.
mlir::Value pointToTensorMemory(Emitter &b, mlir::Value address);

/// Gives what `fp8` does, but with sums in f32, as `mma.sync` on f16.
std::unique_ptr<MatrixAtom> makeWideningAtom(const MatrixAtom &fp8);

llvm::SmallVector<const MatrixAtom *> getMmaSyncAtoms(int generation);
llvm::ArrayRef<const MatrixAtom *> getWgmmaAtoms();
llvm::ArrayRef<const MatrixAtom *> getTcgen05Atoms();

} // namespace mlac::nvidia

#endif // MLAC_LIB_TARGET_NVIDIA_NVIDIATARGET_H
