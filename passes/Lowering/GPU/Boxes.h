// Copies in boxes. Each warp looks at its own rows of a tile, so a box needs no
// promise from the view: pages, ranges and blocks all give runs of rows, and
// what is not a run is gathered a few rows at a time if the chip can, and else
// copied row by row.

#ifndef MLAC_PASSES_LOWERING_GPU_BOXES_H
#define MLAC_PASSES_LOWERING_GPU_BOXES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "passes/Lowering/GPU/Thread.h"

namespace mlac {

/// Whether `op` asks for boxes of rows. A vector has no use for them.
bool movesBoxes(tile::CopyOp op);

/// Why `op` cannot have the boxes that it asks for; empty if it can.
std::string findBoxObstacle(tile::CopyOp op);

/// The tensor maps of one kernel.
class Boxes {
public:
  /// Adds their arguments to the kernel's body, and prepares them at `b`.
  Boxes(Emitter &b, tile::KernelOp kernel, const GpuTarget &gpu);
  /// Adds them to the type and attributes of what the kernel has become.
  void declare(mlir::func::FuncOp function) const;

  /// Starts `op`, with `byRows` for the warps that cannot move boxes.
  void emitCopy(Emitter &b, const Thread &thread, tile::CopyOp op,
                const RowNumbers &rows, Slot slot,
                llvm::function_ref<void()> byRows) const;

private:
  struct Map {
    mlir::Value address;
    /// An i32, which is 0 if the tensor's strides allow no map.
    mlir::Value isMade;
    /// In a map of single rows, how many of those a step on each axis is.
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
