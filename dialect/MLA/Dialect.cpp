#include "dialect/MLA/MLA.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace mlac::mla {

template <typename T>
static FailureOr<SmallVector<T>> parseBracketed(AsmParser &parser) {
  if (parser.parseLSquare())
    return failure();
  auto list = FieldParser<SmallVector<T>>::parse(parser);
  if (failed(list) || parser.parseRSquare())
    return failure();
  return list;
}

template <typename T>
static void printBracketed(AsmPrinter &printer, ArrayRef<T> list) {
  printer << "[";
  printer.printStrippedAttrOrType(list);
  printer << "]";
}

} // namespace mlac::mla

#include "dialect/MLA/Dialect.cpp.inc"
#include "dialect/MLA/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/MLA/Attrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialect/MLA/Types.cpp.inc"

#define GET_OP_CLASSES
#include "dialect/MLA/Ops.cpp.inc"

namespace mlac::mla {

namespace {
/// Prints a format once, at the top of the file.
struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    if (!isa<FormatAttr>(attr))
      return AliasResult::NoAlias;
    os << FormatAttr::getMnemonic();
    return AliasResult::OverridableAlias;
  }
};
} // namespace

void MLADialect::initialize() {
  addInterfaces<Aliases>();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/MLA/Attrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialect/MLA/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialect/MLA/Ops.cpp.inc"
      >();
}

static LogicalResult verifyName(Operation *op, NamedAttribute attr) {
  if (attr.getName() != MLADialect::kNameAttr)
    return op->emitOpError("has the unknown attribute ") << attr.getName();
  auto name = dyn_cast<StringAttr>(attr.getValue());
  auto isAllowed = [](char c) {
    return llvm::isAlnum(c) || StringRef("_.$-").contains(c);
  };
  if (!name || name.empty() || !llvm::all_of(name, isAllowed))
    return op->emitOpError() << "expects " << attr.getName()
                             << " to be a string of letters, digits and "
                                "'_.$-', but found "
                             << attr.getValue();
  return success();
}

LogicalResult MLADialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                   unsigned,
                                                   NamedAttribute attr) {
  return verifyName(op, attr);
}

LogicalResult MLADialect::verifyRegionResultAttribute(Operation *op, unsigned,
                                                      unsigned,
                                                      NamedAttribute attr) {
  return verifyName(op, attr);
}

Type KVType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  Type element;
  if (parser.parseLess() ||
      parser.parseDimensionList(shape, /*allowDynamic=*/false) ||
      parser.parseType(element) || parser.parseGreater())
    return {};
  if (shape.size() != 1) {
    parser.emitError(loc, "expected a width and a type, as in <576xbf16>");
    return {};
  }
  return parser.getChecked<KVType>(loc, parser.getContext(), shape[0], element);
}

void KVType::print(AsmPrinter &printer) const {
  printer << "<" << getWidth() << "x" << getElementType() << ">";
}

LogicalResult KVType::verify(function_ref<InFlightDiagnostic()> emitError,
                             int64_t width, Type elementType) {
  if (!isValidWidth(width))
    return emitError() << "expects a width that is a multiple of " << kWidthStep
                       << " up to " << kMaxWidth << ", but found " << width;
  if (!elementType.isBF16() && !elementType.isF16())
    return emitError() << "expects bf16 or f16 rows, but found " << elementType;
  return success();
}

} // namespace mlac::mla
