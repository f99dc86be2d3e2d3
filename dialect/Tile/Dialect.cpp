#include "dialect/Tile/Tile.h"

#include "dialect/Tile/Syntax.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "dialect/Tile/Dialect.cpp.inc"
#include "dialect/Tile/Enums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "dialect/Tile/Attrs.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "dialect/Tile/Types.cpp.inc"

#define GET_OP_CLASSES
#include "dialect/Tile/Ops.cpp.inc"

namespace mlac::tile {
namespace {

/// Prints long attributes once, at the top of the file.
struct Aliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    if (!isa<OffsetsAttr, ScheduleAttr, ThreadsAttr>(attr))
      return AliasResult::NoAlias;
    os << attr.getAbstractAttribute().getName().split('.').second;
    return AliasResult::OverridableAlias;
  }
};

} // namespace

void TileDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/Tile/Attrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialect/Tile/Types.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialect/Tile/Ops.cpp.inc"
      >();
  addInterfaces<Aliases>();
}

} // namespace mlac::tile
