#ifndef MLAC_PASSES_PREPARE_PRESETS_H
#define MLAC_PASSES_PREPARE_PRESETS_H

#include "dialect/Tile/Tile.h"
#include "lib/Target/Target.h"

namespace mlac {

/// The most queries to a group, each of which has a bit in an i16.
inline constexpr int64_t kMaxGroupedQueries = 16;

/// What presets' conditions ask of an op.
struct OpKind {
  OpKind(mla::ReaderOp op, const Target &target);
  bool operator==(const OpKind &) const = default;

  tile::Purpose purpose;
  /// Of padded rows. `rowBytes` counts a key and any value of its own.
  uint64_t valueWidth = 0, keyBytes, rowBytes;
  bool isEncoded = false, hasValues = false, hasRuns = true, isLossy = false,
       isPlainSoftmax = false;
};

/// Named schedules, in order of preference.
///
/// One that needs a target by name is *measured*, and says nothing of what was
/// not: it applies only to exactly the kind of op that it describes, and takes
/// calls only from the variant that would serve a call at its limits.
class Presets {
public:
  /// Each of these adds presets after those already added.
  void takeFrom(mlir::Block &block);
  mlir::LogicalResult addFile(llvm::StringRef path, mlir::MLIRContext *context);
  mlir::LogicalResult addBuiltIn(mlir::MLIRContext *context);

  auto getAll() { return presets.getOps<tile::PresetOp>(); }

  /// All that apply to an op, shadowed or not: with `max_union`, or else
  /// without.
  llvm::SmallVector<tile::PresetOp>
  list(const Target &target, mla::ReaderOp user, bool areGrouped = false);

  /// The variants for an op, from the presets that apply and, unless `name` is
  /// empty, have that name. Reports an error at `user` if there are none.
  mlir::FailureOr<llvm::SmallVector<tile::VariantAttr>>
  select(llvm::StringRef name, const Target &target, mla::ReaderOp user);

  /// The same for the variant for groups of queries, which may be null.
  tile::VariantAttr selectGrouped(llvm::StringRef name, const Target &target,
                                  mla::ReaderOp user);

  /// Why those gave `variants`, in lines of text.
  std::string explain(llvm::ArrayRef<tile::VariantAttr> variants,
                      llvm::StringRef name, const Target &target,
                      mla::ReaderOp user);

  /// The name and place of the preset that `select` made `variant` from.
  mlir::NameLoc locate(tile::VariantAttr variant, const Target &target,
                       mla::ReaderOp user);

  /// Whether all that have this name, and there are some, are for other ops.
  bool areForOthers(llvm::StringRef name, mla::ReaderOp user);
  /// Likewise, whether they have `max_union`.
  bool areAllGrouped(llvm::StringRef name);

private:
  llvm::SmallVector<tile::PresetOp> getNamed(llvm::StringRef name);

  mlir::Block presets;
};

bool suitsTarget(tile::PresetOp preset, const Target &target);

/// Until it is tiled, an op's location says which preset each variant is from.
void recordPresets(mla::ReaderOp op, llvm::ArrayRef<mlir::NameLoc> presets);
/// The op's location without that.
mlir::Location getWrittenLoc(mla::ReaderOp op);
/// Empty if none were recorded.
llvm::SmallVector<mlir::NameLoc> takeRecordedPresets(mla::ReaderOp op);

/// Such as "64 heads, 2 queries"; empty for the variant that serves all others.
std::string describeLimits(tile::VariantAttr variant);

tile::Purpose getPurpose(mla::ReaderOp op);

/// Whether `op` is a reduction whose neighbouring queries could share a tile,
/// though each has indices of its own.
bool mayGroup(mla::ReaderOp op);

/// Whether `attr` is what an op's schedule is once it has been selected.
bool isVariantList(mlir::Attribute attr);

} // namespace mlac

#endif // MLAC_PASSES_PREPARE_PRESETS_H
