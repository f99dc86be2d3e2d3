// Pieces of syntax that the generated parsers and printers call.

#ifndef MLAC_DIALECT_TILE_SYNTAX_H
#define MLAC_DIALECT_TILE_SYNTAX_H

#include "dialect/Tile/Tile.h"
#include "mlir/IR/DialectImplementation.h"

namespace mlac {

inline llvm::hash_code
hash_value(Coord coord) { // NOLINT: LLVM finds it by name.
  return llvm::hash_combine(coord.row(), coord.column());
}

namespace tile {

/// `[(0, 2), (1, 0)]`
mlir::ParseResult parseCoords(mlir::AsmParser &parser,
                              llvm::SmallVector<Coord> &coords);
void printCoords(mlir::AsmPrinter &printer, llvm::ArrayRef<Coord> coords);

/// `64x256xbf16`
mlir::ParseResult parseTileShape(mlir::AsmParser &parser,
                                 llvm::SmallVector<int64_t> &shape,
                                 mlir::Type &element);
void printTileShape(mlir::AsmPrinter &printer, llvm::ArrayRef<int64_t> shape,
                    mlir::Type element);

/// `#first or #second`
mlir::ParseResult parseFormats(mlir::AsmParser &parser,
                               llvm::SmallVectorImpl<mla::FormatAttr> &formats);
void printFormats(mlir::AsmPrinter &printer,
                  llvm::ArrayRef<mla::FormatAttr> formats);

/// ` add` and ` acq_rel`, with the space before them.
mlir::ParseResult parseAtomicKind(mlir::AsmParser &parser,
                                  mlir::LLVM::AtomicBinOpAttr &kind);
void printAtomicKind(mlir::AsmPrinter &printer, mlir::Operation *op,
                     mlir::LLVM::AtomicBinOpAttr kind);
mlir::ParseResult parseOrdering(mlir::AsmParser &parser,
                                mlir::LLVM::AtomicOrderingAttr &ordering);
void printOrdering(mlir::AsmPrinter &printer, mlir::Operation *op,
                   mlir::LLVM::AtomicOrderingAttr ordering);

/// `[left, right]`, or a list of roles or of steps.
template <typename T>
mlir::FailureOr<llvm::SmallVector<T>> parseList(mlir::AsmParser &parser);
void printList(mlir::AsmPrinter &printer,
               llvm::ArrayRef<mlir::StringAttr> names);
void printList(mlir::AsmPrinter &printer, llvm::ArrayRef<RoleAttr> roles);
void printList(mlir::AsmPrinter &printer, llvm::ArrayRef<StepAttr> steps);

} // namespace tile
} // namespace mlac

#endif // MLAC_DIALECT_TILE_SYNTAX_H
