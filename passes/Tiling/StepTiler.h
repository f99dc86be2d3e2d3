// What tiling an `mla.online_reduce` needs beyond any row program: a loop over
// tiles of keys, key vectors, and stages for a schedule to place.

#ifndef MLAC_PASSES_TILING_STEPTILER_H
#define MLAC_PASSES_TILING_STEPTILER_H

#include "passes/Prepare/StageNames.h"
#include "passes/Tiling/Queries.h"
#include "passes/Tiling/RowTiler.h"

namespace mlac {

class StepTiler : public RowTiler {
protected:
  StepTiler(const Reader &reader, tile::ScheduleAttr schedule);

  /// One tile of keys. Its vectors have an element for each.
  struct KeyTile {
    /// Each key's position, or -1 if it is invalid.
    mlir::Value positions;
    /// Their rows and their values, or zeros. These may be the same tile.
    mlir::Value keys, values;
    /// If not null, what the rows have yet to be multiplied by.
    mlir::Value scales;
    /// If the keys are consecutive, emits the first one's position.
    std::function<mlir::Value()> getFirst;
  };

  /// Emits the prologue's stage. Call it first.
  void emitPrologue();
  /// Emits the loop over `length` keys, and returns the last state's tiles.
  /// `emitKeys` emits the stages that bring in an iteration's keys.
  mlir::ValueRange
  emitLoop(mlir::Value length,
           llvm::function_ref<KeyTile(mlir::Value trip)> emitKeys);

  /// Emits empty stages, which `enterStage` then finds by name.
  void openStages(llvm::ArrayRef<llvm::StringRef> names);
  void enterStage(llvm::StringRef name);
  /// Gives the stages their results. Call it last.
  void closeStages();
  /// `tile` with `fill` for each key that is invalid, or is not before its
  /// row's element of `ends`, or is before that of `starts`. `starts` may be
  /// null, or both may.
  mlir::Value emitMask(mlir::Value tile, mlir::Value starts, mlir::Value ends,
                       double fill);
  /// One of `trip`'s vectors, for use in the present stage.
  virtual mlir::Value getKeyVector(mlir::Value vector) { return vector; }
  /// Lets a subclass put an exact fallback between the dot products and their
  /// users.
  virtual mlir::Value checkProducts(mlir::Value products) { return products; }

  void emitOp(mlir::Operation *inner) override;
  /// Tiles an op that is particular to one kind of step, or returns false.
  virtual bool emitKeyOp(mlir::Operation *op) = 0;

  const Reader &reader;
  mla::OnlineReduceOp op;
  tile::ScheduleAttr schedule;
  int64_t tokens;
  StepStages stepStages;
  KeyTile trip;
  llvm::MapVector<llvm::StringRef, tile::StageOp> stages;

private:
  void emitQueryPrefetch();
  void emitDot(mla::DotOp dot);
  void emitKeyMap(mla::MapOp map);
};

} // namespace mlac

#endif // MLAC_PASSES_TILING_STEPTILER_H
