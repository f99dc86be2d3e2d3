// Layouts, and the types that carry them.

#ifndef MLAC_DIALECT_TILE_LAYOUTS_TD
#define MLAC_DIALECT_TILE_LAYOUTS_TD

include "dialect/Tile/Dialect.td"
include "mlir/IR/BuiltinTypeInterfaces.td"
include "mlir/IR/TensorEncoding.td"

def Tile_ThreadsAttr : AttrDef<Tile_Dialect, "Threads", [
    DeclareAttrInterfaceMethods<VerifiableTensorEncoding>]> {
  let mnemonic = "threads";
  let summary = "Which thread holds each element of a tile";
  let description = [{
    Gives the (row, column) that each bit of the lane and warp numbers selects.
    (0, 0) means that threads hold copies. A thread's registers hold all the
    remaining coordinates, in row-major order. A vector is a single column.

    ```text
    #mla_tile.threads<lanes = [(0, 2), (0, 4), (1, 0), (2, 0), (4, 0)],
                      warps = [(16, 0), (32, 0)]>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"::mlac::Coord">:$lanes,
                        ArrayRefParameter<"::mlac::Coord">:$warps);
  let builders = [AttrBuilder<(ins "const ::mlac::ThreadLayout &":$layout), [{
    return $_get($_ctxt, layout.getLanes(), layout.getWarps());
  }]>];
  let assemblyFormat = [{
    `<` `lanes` `=` custom<Coords>($lanes) `,` `warps` `=` custom<Coords>($warps) `>`
  }];
  let extraClassDeclaration = [{
    ThreadLayout getLayout() const { return {getLanes(), getWarps()}; }
  }];
}

def Tile_OffsetsAttr : Tile_Attr<"Offsets", "offsets"> {
  let summary = "Where each element of a tile is in shared memory";
  let description = [{
    Gives the offset, in elements, of each bit of the row and of the column. An
    element's offset is the XOR of those of its bits. Columns beyond the listed
    bits form further panels, one after another.

    ```text
    #mla_tile.offsets<rows = [72, 144, 288], columns = [1, 2, 4, 8, 16, 32]>
    ```
  }];
  let parameters = (ins "::mlir::DenseI64ArrayAttr":$rows,
                        "::mlir::DenseI64ArrayAttr":$columns);
  let builders = [AttrBuilder<(ins "const ::mlac::SharedLayout &":$layout), [{
    return $_get($_ctxt, ::mlir::DenseI64ArrayAttr::get($_ctxt, layout.getRows()),
                 ::mlir::DenseI64ArrayAttr::get($_ctxt, layout.getColumns()));
  }]>];
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    SharedLayout getLayout() const {
      return {getRows().asArrayRef(), getColumns().asArrayRef()};
    }
  }];
}

def Tile_SharedType : TypeDef<Tile_Dialect, "Shared", [ShapedTypeInterface]> {
  let mnemonic = "shared";
  let summary = "tile in shared memory";
  let description = [{
    `!mla_tile.shared<64x256xbf16>`, with `#mla_tile.offsets` after a comma
    once layouts are assigned. The slots of a ring in tensor memory have this
    type too, and never any offsets.
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape,
                        "::mlir::Type":$elementType,
                        OptionalParameter<"OffsetsAttr">:$offsets);
  let assemblyFormat = "`<` custom<TileShape>($shape, $elementType) (`,` qualified($offsets)^)? `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    bool hasRank() const { return true; }
    ::mlir::ShapedType cloneWith(std::optional<::llvm::ArrayRef<int64_t>> shape,
                                 ::mlir::Type elementType) const {
      return get(getContext(), shape.value_or(getShape()), elementType, getOffsets());
    }
    int64_t getElementBytes() const { return getElementTypeBitWidth() / 8; }
    int64_t getBytes() const { return getNumElements() * getElementBytes(); }
  }];
}

def Tile_RingType : Tile_Type<"Ring", "ring"> {
  let summary = "ring of tiles in shared memory";
  let description = [{`!mla_tile.ring<2 x <64x256xbf16>>` has two slots.}];
  let parameters = (ins "int64_t":$depth, "SharedType":$slot);
  let assemblyFormat = "`<` $depth `x` $slot `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    int64_t getBytes() const { return getDepth() * getSlot().getBytes(); }
  }];
}

def Tile_ChannelType : Tile_Type<"Channel", "channel"> {
  let summary = "channel";
  let description = [{Says whose turn it is to use some rings; see `mla_tile.channel`.}];
}

def Tile_WorkType : Tile_Type<"Work", "work"> {
  let summary = "division of a launch's work";
  let description = [{What `mla_tile.plan_work` decides, for `mla_tile.for_each_item` to follow.}];
}

def Tile_FutureType : Tile_Type<"Future", "future"> {
  let summary = "tile that is still being computed";
  let parameters = (ins "::mlir::RankedTensorType":$tile);
  let assemblyFormat = "`<` $tile `>`";
  let genVerifyDecl = 1;
}

def Tile_PackedType : Tile_Type<"Packed", "packed"> {
  let summary = "tile that is still as a cache stores it";
  let description = [{
    `!mla_tile.packed<tensor<64x320xbf16>, #format from 256>` is the columns from
    256 on of 64 rows. A thread holds the codes and scales of its own elements.

    With `#first or #second`, all the rows have one of those formats, which their
    `mla_tile.fetch` chose. They take the registers of the largest.
  }];
  let parameters = (ins "::mlir::RankedTensorType":$tile,
                        ArrayRefParameter<"::mlac::mla::FormatAttr">:$formats,
                        "int64_t":$firstColumn);
  let assemblyFormat = "`<` $tile `,` custom<Formats>($formats) `from` $firstColumn `>`";
  let genVerifyDecl = 1;
}

class Tile_TileOf<list<Type> elements, list<int> ranks, string what>
    : RankedTensorOf<elements, [HasStaticShapePred, HasAnyRankOfPred<ranks>], what>;

def Tile_Tile : Tile_TileOf<[AnySignlessInteger, AnyFloat], [1, 2], "tile">;
def Tile_Vector : Tile_TileOf<[AnySignlessInteger, AnyFloat], [1], "1D tile">;
def Tile_Matrix : Tile_TileOf<[AnySignlessInteger, AnyFloat], [2], "2D tile">;
def Tile_Rows : Tile_TileOf<[I32], [1], "1D tile">;
def Tile_Accumulator : Tile_TileOf<[F32], [2], "2D tile">;
def Tile_MatrixOperand : AnyTypeOf<[Tile_Matrix, Tile_SharedType], "", "::mlir::ShapedType">;

#endif // MLAC_DIALECT_TILE_LAYOUTS_TD
