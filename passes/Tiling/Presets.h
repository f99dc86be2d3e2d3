#ifndef MLAC_PASSES_TILING_PRESETS_H
#define MLAC_PASSES_TILING_PRESETS_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"

namespace mlac {

/// Named schedules, in order of preference.
class Presets {
public:
  /// Each of these adds presets after those already added.
  void takeFrom(mlir::Block &block);
  mlir::LogicalResult addFile(llvm::StringRef path, mlir::MLIRContext *context);
  mlir::LogicalResult addBuiltIn(mlir::MLIRContext *context);

  /// The variants for an op, from the presets that apply and, unless `name` is
  /// empty, have that name. Reports an error at `user` if there are none.
  mlir::FailureOr<llvm::SmallVector<tile::VariantAttr>>
  select(llvm::StringRef name, const Target &target, mla::ReaderOp user);

  /// Whether all that have this name, and there are some, are for other ops.
  bool areForOthers(llvm::StringRef name, mla::ReaderOp user);

private:
  mlir::Block presets;
};

tile::Purpose getPurpose(mla::ReaderOp op);

/// Whether `attr` is what an op's schedule is once it has been selected.
bool isVariantList(mlir::Attribute attr);

} // namespace mlac

#endif // MLAC_PASSES_TILING_PRESETS_H
