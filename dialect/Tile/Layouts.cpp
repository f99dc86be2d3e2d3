#include "dialect/Tile/Syntax.h"
#include "dialect/Tile/Tile.h"

using namespace mlir;

namespace mlac::tile {

/// Far beyond any chip; it keeps counts of bytes from overflowing.
constexpr int64_t kMaxSize = 1 << 16;
/// Likewise; it keeps thread numbers and their masks within an integer.
constexpr size_t kMaxThreadBits = 16;

RankedTensorType getTileType(Type type) {
  if (auto future = dyn_cast<FutureType>(type))
    return future.getTile();
  if (auto packed = dyn_cast<PackedType>(type))
    return packed.getTile();
  return dyn_cast<RankedTensorType>(type);
}

Type withTileType(Type type, RankedTensorType tile) {
  if (isa<FutureType>(type))
    return FutureType::get(type.getContext(), tile);
  if (auto packed = dyn_cast<PackedType>(type))
    return PackedType::get(type.getContext(), tile, packed.getFormats(),
                           packed.getFirstColumn());
  return tile;
}

Coord getShape(Value value) {
  if (auto slot = dyn_cast<SharedType>(value.getType()))
    return Coord::ofShape(slot.getShape());
  return Coord::ofShape(getTileType(value.getType()).getShape());
}

ThreadLayout getThreadLayout(Value value) {
  return cast<ThreadsAttr>(getTileType(value.getType()).getEncoding())
      .getLayout();
}

ParseResult parseCoords(AsmParser &parser, SmallVector<Coord> &coords) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    Coord &coord = coords.emplace_back();
    return failure(parser.parseLParen() || parser.parseInteger(coord[0]) ||
                   parser.parseComma() || parser.parseInteger(coord[1]) ||
                   parser.parseRParen());
  });
}

void printCoords(AsmPrinter &printer, ArrayRef<Coord> coords) {
  printer << "[";
  llvm::interleaveComma(coords, printer, [&](Coord coord) {
    printer << "(" << coord.row() << ", " << coord.column() << ")";
  });
  printer << "]";
}

ParseResult parseTileShape(AsmParser &parser, SmallVector<int64_t> &shape,
                           Type &element) {
  return failure(parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
                 parser.parseType(element));
}

void printTileShape(AsmPrinter &printer, ArrayRef<int64_t> shape,
                    Type element) {
  printer.printDimensionList(shape);
  printer << "x" << element;
}

static LogicalResult
verifyTileShape(ArrayRef<int64_t> shape,
                function_ref<InFlightDiagnostic()> emitError) {
  if (shape.empty() || shape.size() > 2 || *llvm::min_element(shape) <= 0)
    return emitError() << "expects a tile of one or two positive, static sizes";
  if (*llvm::max_element(shape) > kMaxSize)
    return emitError() << "expects a tile's sizes to be at most " << kMaxSize;
  return success();
}

LogicalResult ThreadsAttr::verifyEncoding(
    ArrayRef<int64_t> shape, Type,
    function_ref<InFlightDiagnostic()> emitError) const {
  if (failed(verifyTileShape(shape, emitError)))
    return failure();
  if (getLanes().size() + getWarps().size() > kMaxThreadBits)
    return emitError() << "expects at most " << kMaxThreadBits
                       << " bits of lanes and warps";
  if (!getLayout().covers(Coord::ofShape(shape)))
    return emitError() << "expects each thread bit to select nothing, or its "
                          "own bit of an axis that it divides evenly";
  return success();
}

LogicalResult SharedType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 ArrayRef<int64_t> shape, Type elementType,
                                 OffsetsAttr offsets) {
  if (failed(verifyTileShape(shape, emitError)))
    return failure();
  if (!elementType.isIntOrFloat() ||
      elementType.getIntOrFloatBitWidth() % 8 != 0)
    return emitError() << "expects elements of whole bytes, but found "
                       << elementType;
  if (!llvm::is_contained({8U, 16U, 32U, 64U},
                          elementType.getIntOrFloatBitWidth()))
    return emitError() << "expects elements of 1, 2, 4 or 8 bytes, but found "
                       << elementType;
  if (offsets && !offsets.getLayout().covers(Coord::ofShape(shape)))
    return emitError() << "expects offsets that give each element a place of "
                          "its own, with no gaps";
  return success();
}

LogicalResult RingType::verify(function_ref<InFlightDiagnostic()> emitError,
                               int64_t depth, SharedType) {
  if (depth < 1)
    return emitError() << "expects at least one slot, but found " << depth;
  if (depth > kMaxSize)
    return emitError() << "expects at most " << kMaxSize << " slots";
  return success();
}

LogicalResult FutureType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 RankedTensorType tile) {
  return verifyTileShape(tile.getShape(), emitError);
}

ParseResult parseFormats(AsmParser &parser,
                         SmallVectorImpl<mla::FormatAttr> &formats) {
  do {
    if (parser.parseAttribute(formats.emplace_back()))
      return failure();
  } while (succeeded(parser.parseOptionalKeyword("or")));
  return success();
}

void printFormats(AsmPrinter &printer, ArrayRef<mla::FormatAttr> formats) {
  llvm::interleave(
      formats, printer,
      [&](mla::FormatAttr format) { printer.printAttribute(format); }, " or ");
}

LogicalResult PackedType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 RankedTensorType tile,
                                 ArrayRef<mla::FormatAttr> formats,
                                 int64_t firstColumn) {
  if (failed(verifyTileShape(tile.getShape(), emitError)))
    return failure();
  if (tile.getRank() != 2 ||
      !isa<BFloat16Type, Float16Type>(tile.getElementType()))
    return emitError() << "expects a 2D tile of bf16 or f16";
  int64_t columns = tile.getDimSize(1);
  for (mla::FormatAttr format : formats)
    if ((firstColumn | columns) % mla::kWidthGranule != 0 || firstColumn < 0 ||
        firstColumn > mla::padWidth(format.getWidth()) - columns)
      return emitError() << "expects whole groups of " << mla::kWidthGranule
                         << " of the format's " << format.getWidth()
                         << " columns";
  return success();
}

} // namespace mlac::tile
