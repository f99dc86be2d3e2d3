// An OpBuilder for the function of one stock kernel, which also reads the
// options in the kernel's name.

#ifndef MLAC_LIB_MODEL_KERNELBUILDER_H
#define MLAC_LIB_MODEL_KERNELBUILDER_H

#include "lib/Model/Formats.h"
#include "lib/Model/KernelName.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringSet.h"

namespace mlac::model {

/// `dynamicAxes` dynamic sizes, followed by the sizes in `tail`.
llvm::SmallVector<int64_t> getShape(int64_t dynamicAxes,
                                    llvm::ArrayRef<int64_t> tail = {});
mlir::RankedTensorType getTensorType(int64_t dynamicAxes, mlir::Type element);
/// The same with a last axis of `rowSize`.
mlir::RankedTensorType getRowsType(int64_t dynamicAxes, int64_t rowSize,
                                   mlir::Type element);

/// A getter that meets a missing or bad option records the error and returns a
/// placeholder. `finish` reports the first error, so callers check for none.
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  KernelBuilder(const KernelName &name, const FormatTable &formats);

  bool hasOption(const llvm::Twine &key) { return findOption(key); }
  /// The same, for an option that takes no value.
  bool hasFlag(const llvm::Twine &key);
  /// Without a `fallback`, the option is required.
  int64_t getNumberOption(const llvm::Twine &key,
                          std::optional<int64_t> fallback = {});
  /// An i32, or null if the name lacks the option.
  mlir::IntegerAttr getNumberOptionAttr(const llvm::Twine &key);
  /// Without a `fallback`, the option is required.
  mlir::Type getTypeOption(const llvm::Twine &key, mlir::Type fallback = {});
  RowStorage getFormatOption(const llvm::Twine &key, int64_t width);
  /// One of `words`, or empty if the name lacks the option.
  llvm::StringRef getWordOption(const llvm::Twine &key,
                                llvm::ArrayRef<llvm::StringRef> words);
  /// Records that the kernel `reason`, such as "needs 'width='".
  void refuse(const llvm::Twine &reason);

  /// Appends an argument to the function. Callers of a bundle pass arguments
  /// by position, so the order of these calls must not change.
  mlir::Value addArgument(const llvm::Twine &name, mlir::Type type);
  /// Adds an argument if the kernel has the flag `name`, and else returns null.
  /// An option such as `name=i64` changes the type of its elements. If
  /// `numberType` is given, the option `name=number` selects that type.
  mlir::Value addOptionalArgument(const llvm::Twine &name, mlir::Type type,
                                  mlir::Type numberType = {});
  /// An optional f32 for a whole tensor, on the device or as a number.
  mlir::Value addOptionalScale(const llvm::Twine &name);
  /// Returns `value` from the function, unless it is null.
  void addResult(llvm::StringRef name, mlir::Value value);

  /// Completes the function. Refuses an option that no getter has asked for.
  llvm::Expected<mlir::OwningOpRef<mlir::func::FuncOp>> finish();

private:
  const std::string *findOption(const llvm::Twine &key);
  mlir::DictionaryAttr getNameAttrs(const llvm::Twine &name);

  const KernelName &kernelName;
  const FormatTable &formats;
  llvm::StringSet<> usedOptions;
  std::string firstError;
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  llvm::SmallVector<mlir::Value> results;
  llvm::SmallVector<mlir::DictionaryAttr> argumentNames, resultNames;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_KERNELBUILDER_H
