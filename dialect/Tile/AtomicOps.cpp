#include "dialect/Tile/Syntax.h"

using namespace mlir;
using LLVM::AtomicBinOp;
using LLVM::AtomicOrdering;

namespace mlac::tile {

template <typename AttrT>
static ParseResult parseKeyword(AsmParser &parser, AttrT &attr,
                                StringRef what) {
  SMLoc loc = parser.getCurrentLocation();
  StringRef word;
  if (parser.parseKeyword(&word))
    return failure();
  auto value = LLVM::symbolizeEnum<decltype(attr.getValue())>(word);
  if (!value)
    return parser.emitError(loc)
           << "expects " << what << ", but found '" << word << "'";
  attr = AttrT::get(parser.getContext(), *value);
  return success();
}

ParseResult parseAtomicKind(AsmParser &parser, LLVM::AtomicBinOpAttr &kind) {
  return parseKeyword(parser, kind, "a kind of update, such as 'add'");
}

void printAtomicKind(AsmPrinter &printer, Operation *,
                     LLVM::AtomicBinOpAttr kind) {
  printer << ' ' << stringifyEnum(kind.getValue());
}

ParseResult parseOrdering(AsmParser &parser,
                          LLVM::AtomicOrderingAttr &ordering) {
  return parseKeyword(parser, ordering,
                      "'monotonic', 'acquire', 'release' or 'acq_rel'");
}

void printOrdering(AsmPrinter &printer, Operation *,
                   LLVM::AtomicOrderingAttr ordering) {
  printer << ' ' << stringifyEnum(ordering.getValue());
}

template <typename Enum>
static LogicalResult verifyOneOf(Operation *op, const Twine &what, Enum found,
                                 std::initializer_list<Enum> allowed) {
  if (llvm::is_contained(allowed, found))
    return success();
  auto names = llvm::map_range(
      allowed, [](Enum value) { return LLVM::stringifyEnum(value); });
  return op->emitOpError() << "expects " << what << " among "
                           << llvm::join(names, ", ") << ", but found "
                           << LLVM::stringifyEnum(found);
}

LogicalResult AtomicRMWOp::verify() {
  using enum AtomicBinOp;
  using enum AtomicOrdering;
  // How many threads hold an element depends on a layout that comes later.
  bool isIdempotent = use_empty() && llvm::is_contained({max, min, umax, umin,
                                                         _and, _or, fmaximum},
                                                        getKind());
  if (getKind() == fmaximum && !use_empty())
    return emitOpError("cannot give the old value for 'fmaximum'");
  if (!isIdempotent &&
      ((*this)->getParentOfType<MapOp>() || (*this)->getParentOfType<SeekOp>()))
    return emitOpError("cannot be in a 'map' or a 'seek', whose region may run "
                       "more than once, unless that changes nothing; use "
                       "'mla_tile.scatter_add'");
  if (failed(getType().isF32() ? verifyOneOf(*this, "a kind for f32", getKind(),
                                             {fadd, fmaximum})
                               : verifyOneOf(*this, "a kind for i32", getKind(),
                                             {xchg, add, max, min, umax, umin,
                                              _and, _or, _xor})) ||
      failed(verifyOneOf(*this, "an ordering", getOrdering(),
                         {monotonic, acquire, release, acq_rel})))
    return failure();
  return verifyIndices(*this, getTensor().getType(), getIndices());
}

LogicalResult AtomicLoadOp::verify() {
  using enum AtomicOrdering;
  if (failed(verifyOneOf(*this, "an ordering", getOrdering(),
                         {monotonic, acquire})))
    return failure();
  return verifyIndices(*this, getTensor().getType(), getIndices());
}

LogicalResult FenceOp::verify() {
  using enum AtomicOrdering;
  return verifyOneOf(*this, "an ordering", getOrdering(),
                     {acquire, release, acq_rel});
}

} // namespace mlac::tile
