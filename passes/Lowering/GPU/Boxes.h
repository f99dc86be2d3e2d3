// TMA copies, which a schedule asks for with `in boxes`. A *box* is the
// rectangle that one TMA instruction moves: here, one warp's rows of one panel
// of a tile. TMA is chosen at run time, so it serves paged, ragged and indexed
// keys alike: a warp uses it if its rows are consecutive. Otherwise it gathers
// a few rows to an instruction if the chip can, and else copies row by row.

#ifndef MLAC_PASSES_LOWERING_GPU_BOXES_H
#define MLAC_PASSES_LOWERING_GPU_BOXES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/Lowering/GPU/Thread.h"

namespace mlac {

/// Whether `op` asks for TMA and copies a matrix. A vector never uses TMA.
bool usesTma(tile::CopyOp op);

/// Why `op` cannot use TMA although it asks to; empty if it can.
std::string findTmaObstacle(tile::CopyOp op);

/// The tensor maps of one kernel.
class Boxes {
public:
  /// Adds their arguments to the kernel's body, and prepares them at `b`.
  Boxes(Emitter &b, tile::KernelOp kernel, const GpuTarget &gpu);
  /// Adds them to the type and attributes of what the kernel has become.
  void declare(mlir::func::FuncOp function) const;

  /// Starts `op`, with `byRows` for the warps that cannot use TMA.
  void emitCopy(Emitter &b, const Thread &thread, tile::CopyOp op,
                const RowNumbers &rows, Slot slot,
                llvm::function_ref<void()> byRows) const;

private:
  struct Map {
    mlir::Value address;
    /// An i32, which is 0 if the tensor's strides allow no map.
    mlir::Value isMade;
    /// In a map for gathering single rows, each axis's stride, in rows.
    llvm::SmallVector<mlir::Value> steps;
  };

  /// The map of `tensor` with that box. If the tensor is one of several caches,
  /// it is selected in the same way.
  Map getMap(Emitter &b, mlir::Value tensor, llvm::ArrayRef<int64_t> box) const;
  static void measureSteps(Emitter &b, Map &map, mlir::Value tensor,
                           int64_t rowStride, llvm::ArrayRef<int64_t> box);
  void emitGathers(Emitter &b, const Thread &thread, tile::CopyOp op,
                   const RowNumbers &rows, Slot slot, const Map &map) const;

  const TensorMaps *instructions;
  /// Whether scattered rows have maps too.
  bool gathersRows;
  /// By their entries in the function's attribute.
  llvm::MapVector<mlir::Attribute, Map> maps;
};

} // namespace mlac

#endif // MLAC_PASSES_LOWERING_GPU_BOXES_H
