// The named cache formats, which formats/*.mlir define. See docs/formats.md.

#ifndef MLAC_LIB_MODEL_FORMATS_H
#define MLAC_LIB_MODEL_FORMATS_H

#include "dialect/MLA/MLA.h"
#include "llvm/Support/Error.h"

namespace mlac::model {

/// Appended to a format's name, this swaps its f8E4M3FN for f8E4M3FNUZ.
inline constexpr llvm::StringLiteral kFnuzSuffix = "_fnuz";

/// The element type that a kernel's name calls `name`, or null.
mlir::Type findElementType(llvm::StringRef name, mlir::MLIRContext &context);

/// The tensors that hold rows of one format and width.
struct RowStorage {
  /// Rows of `width` plain elements, which need no format attribute.
  RowStorage(int64_t width, mlir::Type elementType)
      : rowSize(width), elementType(elementType) {}
  explicit RowStorage(mla::FormatAttr format);

  bool hasPlanes() const { return format && format.getPlanes().size() > 1; }

  /// The size of the last axis of the rows' tensor, and its element type.
  int64_t rowSize;
  mlir::Type elementType;
  /// Null for plain elements.
  mla::FormatAttr format;
  /// The same two for the scales' tensor, before any interleaving. The size is
  /// 0 if the format keeps no scales apart.
  int64_t scalesPerRow = 0;
  mlir::Type scaleType;
};

/// One entry of a file of formats.
struct FormatDefinition {
  /// Stands in a name for the size of a scale's group.
  static constexpr llvm::StringLiteral kGroup = "$group";

  std::string name;
  mla::FormatAttr format;
  /// Whether `format` is only an example, which is resized to other widths.
  bool anyWidth = false;
  /// Python takes a tensor for this format only up to this width.
  int64_t maxInferredWidth = mla::kMaxWidth;
};

class FormatTable {
public:
  /// Holds the built-in formats, and then those of the files at `paths`.
  static llvm::Expected<FormatTable>
  load(mlir::MLIRContext &context, llvm::ArrayRef<std::string> paths = {});

  /// `name` is a format's or an element type's. An error says why it has no
  /// rows of `width` elements.
  llvm::Expected<RowStorage> find(llvm::StringRef name, int64_t width) const;

  llvm::ArrayRef<FormatDefinition> getDefinitions() const {
    return definitions;
  }
  mlir::MLIRContext &getContext() const { return *context; }

private:
  explicit FormatTable(mlir::MLIRContext &context) : context(&context) {}

  mlir::MLIRContext *context;
  std::vector<FormatDefinition> definitions;
};

} // namespace mlac::model

#endif // MLAC_LIB_MODEL_FORMATS_H
