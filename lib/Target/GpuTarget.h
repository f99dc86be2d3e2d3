// What the passes may ask of a GPU: its limits, and single instructions.

#ifndef MLAC_LIB_TARGET_GPUTARGET_H
#define MLAC_LIB_TARGET_GPUTARGET_H

#include "lib/Support/Emitter.h"
#include "lib/Target/MatrixAtom.h"
#include "lib/Target/Target.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"

namespace mlac {

struct GpuLimits {
  int warpSize;
  int64_t sharedBytesPerBlock;
  int64_t sharedBytesPerProcessor;
  int64_t warpsPerProcessor;
  int64_t registersPerProcessor;
  int64_t registersPerThread;
  /// Registers are handed out in multiples of this.
  int64_t registerGranule;
  /// Roles can trade registers (`setmaxnreg`) if their warps come in multiples
  /// of this; 0 if they cannot.
  int64_t tradingWarps = 0;
  int64_t minTradedRegisters = 0;
  /// Whether global memory can be copied to shared without passing through
  /// registers (`cp.async`).
  bool hasAsyncCopy = false;
  /// Whether such a copy stores its lanes' bytes one after another, so that a
  /// lane cannot choose its destination.
  bool copiesInLaneOrder = false;
  /// Whether a launch can start before the one ahead of it has ended
  /// (programmatic dependent launch).
  bool overlapsLaunches = false;
  /// Whether one instruction can bring a run of rows into the cache.
  bool hasBulkPrefetch = false;
  /// Whether `narrow` takes values beyond the type's range, and saturates.
  bool narrowingSaturates = false;
  /// How many adjacent f32 in global memory one instruction can add to.
  int64_t atomicAddWidth = 1;
  /// The unit of `llvm.readsteadycounter`, which all processors share.
  int64_t nanosecondsPerTick = 1;
};

/// An instruction such as `ldmatrix`, which moves small matrices between shared
/// memory and lanes, where each lane addresses other elements than it holds.
struct MatrixMove {
  int64_t elementBytes;
  Coord size;
  /// What the low bits of the lane number select in registers. Lanes that
  /// differ in higher bits move matrices of their own.
  llvm::SmallVector<Coord, 5> lanes;
  /// The block that a lane holds of each matrix, with `runAxis` changing
  /// fastest.
  Coord held;
  int runAxis;
  /// A lane addresses `addressedRun` columns, from what its low bits select.
  /// The remaining bits of `lanes` select among the instruction's matrices.
  llvm::SmallVector<Coord> addressLanes;
  int64_t addressedRun;
  bool canStore;
};

/// The instructions of a thread block cluster, whose blocks reach each other's
/// shared memory. Addresses are given as in this block's own.
class Clusters {
public:
  virtual ~Clusters() = default;

  virtual mlir::Value getRank(Emitter &b) const = 0;
  /// Waits for every thread of every block. All barriers that were initialised
  /// before can then be used.
  virtual void sync(Emitter &b) const = 0;
  /// Starts writing `words` to block `rank`, whose `barrier` counts the bytes.
  virtual void send(Emitter &b, mlir::Value rank, mlir::Value address,
                    mlir::ValueRange words, mlir::Value barrier) const = 0;
  /// Arrives, and makes the phase also wait for `bytes` to be sent here.
  virtual void arriveExpecting(Emitter &b, mlir::Value barrier,
                               mlir::Value bytes) const = 0;
  /// Arrives once for the whole warp, at each of the `blocks` blocks' barriers.
  virtual void arriveEverywhere(Emitter &b, mlir::Value barrier,
                                int64_t blocks) const = 0;
};

/// TMA: copies of a *box*, which is a rectangle of a tensor, to swizzled panels
/// in shared memory. The launch describes the tensor and the box's size in a
/// tensor *map*.
class TensorMaps {
public:
  virtual ~TensorMaps() = default;

  static constexpr int64_t kMaxRank = 5, kMaxRows = 256, kMinRowBytes = 32;

  virtual void prefetch(Emitter &b, mlir::Value map) const = 0;
  /// Makes the phase also wait for that many bytes of TMA copies.
  virtual void expect(Emitter &b, mlir::Value barrier, int64_t bytes) const = 0;
  /// `origin` is i32, and its last axis counts bytes. `blocks` is 1, or the
  /// cluster's size for a multicast. L2 evicts a box first if it is read only
  /// `once`.
  virtual void startCopy(Emitter &b, mlir::Value to, mlir::Value map,
                         mlir::ValueRange origin, mlir::Value barrier,
                         int64_t blocks, bool once) const = 0;

  /// How many rows, from anywhere, one copy can gather; 0 if none can.
  virtual int64_t getGatheredRows() const = 0;
  /// The map has two axes, and a box of one row. A row outside it is zeros.
  virtual void startGather(Emitter &b, mlir::Value to, mlir::Value map,
                           mlir::ValueRange rows, mlir::Value byte,
                           mlir::Value barrier) const = 0;
};

/// Tensor memory (TMEM), which holds MMA accumulators. An atom's D takes a
/// column for each n. A block allocates all of it.
class TensorMemory {
public:
  virtual ~TensorMemory() = default;

  static constexpr int64_t kColumns = 512;
  /// The last columns, which are set aside if any MMA has scales.
  static constexpr int64_t kScaleColumns = 32;
  /// The size of the tensor memory address that `allocate` writes to shared
  /// memory.
  static constexpr int64_t kTmemAddressBytes = 4;
  /// Scales are moved in blocks of this shape.
  static constexpr Coord kScaleBlock{128, 4};

  // These two are run by one whole warp. `allocate` waits for the launch ahead,
  // and must come before `awaitEarlierLaunch` lets the next one start.
  virtual void allocate(Emitter &b, mlir::Value tmemAddress) const = 0;
  virtual void free(Emitter &b) const = 0;

  /// Around a barrier that orders accesses.
  virtual void fenceBeforeSignal(Emitter &b) const = 0;
  virtual void fenceAfterWait(Emitter &b) const = 0;
  /// Arrives once all that this thread has issued has finished.
  virtual void arriveAfterMmas(Emitter &b, mlir::Value barrier) const = 0;

  /// Start moving a thread's elements of the `n` columns of `atom`'s D from
  /// `column` on, in the order of its accumulator's elements.
  virtual llvm::SmallVector<mlir::Value> load(Emitter &b,
                                              const MatrixAtom &atom,
                                              mlir::Value column,
                                              int64_t n) const = 0;
  virtual void store(Emitter &b, const MatrixAtom &atom, mlir::Value column,
                     mlir::ValueRange values) const = 0;
  virtual void awaitLoads(Emitter &b) const = 0;
  virtual void awaitStores(Emitter &b) const = 0;

  /// The layout of a tile of scales in shared memory, whose blocks follow one
  /// another.
  virtual SharedLayout getScaleLayout(int64_t rows) const = 0;
  /// Issues the copy of one such block to tensor memory, where it takes as many
  /// columns as it has.
  virtual void copyScales(Emitter &b, int64_t column,
                          mlir::Value address) const = 0;
};

class GpuTarget : public Target {
public:
  GpuTarget(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> features,
            GpuLimits limits)
      : Target(name, features), limits(limits) {}

  const GpuTarget *asGpu() const final { return this; }
  const GpuLimits &getLimits() const { return limits; }

  static constexpr int64_t kMaxThreads = 1024;

  /// The registers that each of a block's `threads` starts with, at most.
  int64_t getInitialRegisters(int64_t threads) const {
    return llvm::alignDown(limits.registersPerProcessor / threads,
                           limits.registerGranule);
  }

  /// In order of preference.
  virtual llvm::ArrayRef<const MatrixAtom *> getMatrixAtoms() const = 0;
  const MatrixAtom *findMatrixAtom(llvm::StringRef name) const {
    for (const MatrixAtom *atom : getMatrixAtoms())
      if (atom->getName() == name)
        return atom;
    return nullptr;
  }

  bool multiplies(mlir::Type element) const {
    return llvm::any_of(getMatrixAtoms(), [&](const MatrixAtom *atom) {
      return atom->getShape().takes(element);
    });
  }

  // Threads. All numbers are i32.

  virtual mlir::Value getThreadId(Emitter &b) const = 0;
  virtual mlir::Value getLaneId(Emitter &b) const {
    return b.rem(getThreadId(b), limits.warpSize);
  }
  virtual mlir::Value getBlockId(Emitter &b) const = 0;
  virtual mlir::Value getBlockCount(Emitter &b) const = 0;
  /// `value`, which all lanes agree on, in a form that the assembler knows to
  /// be warp-uniform.
  virtual mlir::Value makeUniform(Emitter &b, mlir::Value value) const = 0;
  /// The 32-bit `value` of lane `lane ^ mask`.
  virtual mlir::Value shuffleXor(Emitter &b, mlir::Value value,
                                 int mask) const = 0;
  /// The sum of an i32 over all lanes. Null if no one instruction gives it.
  virtual mlir::Value sumLanes(Emitter &b, mlir::Value value) const {
    return nullptr;
  }
  /// Whether `condition` holds in every lane.
  virtual mlir::Value voteAll(Emitter &b, mlir::Value condition) const {
    llvm_unreachable("only tensor maps and tensor memory need this");
  }
  /// Holds in one lane of the warp, always the same.
  virtual mlir::Value elect(Emitter &b) const {
    llvm_unreachable("only tensor maps and tensor memory need this");
  }
  /// Both order the block's accesses to shared memory, and the second those to
  /// global memory too.
  virtual void syncBlock(Emitter &b) const = 0;
  virtual void syncBlockWithGlobal(Emitter &b) const { syncBlock(b); }
  /// As `syncBlock`, where each role arrives by an instruction of its own.
  virtual void syncRoles(Emitter &b) const { syncBlock(b); }
  virtual void tradeRegisters(Emitter &b, int64_t from, int64_t to) const {
    llvm_unreachable("this target has no tradingWarps");
  }

  /// Waits for the launch ahead to end, and lets the next one start.
  virtual void awaitEarlierLaunch(Emitter &b) const {
    llvm_unreachable("this target does not overlap launches");
  }
  /// Null if blocks cannot form clusters.
  virtual const Clusters *getClusters() const { return nullptr; }

  // Narrow floats.

  /// Elements `2 * pair` and the next of `word`, which holds elements of
  /// `from`: exactly, NaN included, as two f32 or two `to`. Null if the chip
  /// has no quick way.
  virtual mlir::Value widenPair(Emitter &b, mlir::Value word, int pair,
                                mlir::FloatType from,
                                mlir::FloatType to) const = 0;

  /// Whether `widenPair` to f16 is one instruction, and to bf16 more.
  virtual bool widensToF16(mlir::FloatType from) const { return false; }

  virtual bool narrowsTo(mlir::FloatType type) const = 0;
  /// A word of the nearest codes to `values`, which are f32 in the type's
  /// range.
  virtual mlir::Value narrow(Emitter &b, mlir::ValueRange values,
                             mlir::FloatType to) const = 0;

  // Barriers in shared memory. A phase ends with the last of its arrivals.

  static constexpr int64_t kBarrierBytes = 8;
  virtual void initBarrier(Emitter &b, mlir::Value barrier,
                           int64_t arrivals) const = 0;
  virtual void arrive(Emitter &b, mlir::Value barrier) const = 0;
  /// Arrives once this thread's copies have landed.
  virtual void arriveAfterCopies(Emitter &b, mlir::Value barrier) const {
    llvm_unreachable("this target has no asynchronous copy");
  }
  /// Waits until `phases` phases have ended. At least `phases - 1` have, and no
  /// further one ends meanwhile.
  virtual void waitBarrier(Emitter &b, mlir::Value barrier, mlir::Value phases,
                           int64_t arrivals) const = 0;

  // Atomics in global memory, for the whole device.

  /// LLVM's name for that scope.
  virtual llvm::StringRef getDeviceScope() const = 0;
  /// Returns the old value.
  virtual mlir::Value updateGlobal(Emitter &b, mlir::LLVM::AtomicBinOp kind,
                                   mlir::Value address, mlir::Value value,
                                   mlir::LLVM::AtomicOrdering ordering) const;
  /// Adds one i32, or up to `atomicAddWidth` f32, at an address that is aligned
  /// to their size. It orders nothing, and does not wait for the old values.
  virtual void addToGlobal(Emitter &b, mlir::Value address,
                           mlir::ValueRange values) const;

  // Shared memory.

  /// What the matrix unit's operands must be aligned to.
  static constexpr int64_t kSharedAlignment = 1024;
  static constexpr unsigned kGlobalSpace = 1, kSharedSpace = 3;

  /// The address of the block's shared memory.
  mlir::Value getSharedMemory(Emitter &b) const;

  /// Orders this thread's loads and stores before later accesses by TMA copies,
  /// and by atoms that `readsShared`.
  virtual void fenceAsyncProxy(Emitter &b) const {}

  /// Updates an i32 there, atomically and ordering nothing. Returns the old
  /// one.
  virtual mlir::Value updateShared(Emitter &b, mlir::LLVM::AtomicBinOp kind,
                                   mlir::Value address,
                                   mlir::Value value) const = 0;

  /// Starts copying a word or a chunk, or zeros if not `valid`, to shared
  /// memory. If the chip `copiesInLaneOrder`, `to` is the first lane's place,
  /// and `valid` is null.
  virtual void startCopy(Emitter &b, mlir::Value to, mlir::Value from,
                         int64_t bytes, mlir::Value valid) const {
    llvm_unreachable("this target has no asynchronous copy");
  }

  /// Null if the chip has no TMA.
  virtual const TensorMaps *getTensorMaps() const { return nullptr; }

  /// Null if the chip has none.
  virtual const TensorMemory *getTensorMemory() const { return nullptr; }

  /// Starts bringing whole 16-byte chunks of global memory into L2.
  virtual void prefetch(Emitter &b, mlir::Value address,
                        mlir::Value bytes) const {
    llvm_unreachable("this target has no bulk prefetch");
  }

  virtual llvm::ArrayRef<MatrixMove> getMatrixMoves() const = 0;
  /// A lane's elements of `count` matrices, one matrix after another.
  virtual llvm::SmallVector<mlir::Value>
  loadMatrices(Emitter &b, const MatrixMove &move, mlir::Type element,
               mlir::Value address, int count) const = 0;
  virtual void storeMatrices(Emitter &b, const MatrixMove &move,
                             mlir::Value address,
                             mlir::ValueRange elements) const {
    llvm_unreachable("this target's matrix moves cannot store");
  }

private:
  GpuLimits limits;
};

} // namespace mlac

#endif // MLAC_LIB_TARGET_GPUTARGET_H
