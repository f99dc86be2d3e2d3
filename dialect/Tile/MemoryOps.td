// Moving tiles between global memory, shared memory and registers.

#ifndef MLAC_DIALECT_TILE_MEMORYOPS_TD
#define MLAC_DIALECT_TILE_MEMORYOPS_TD

include "dialect/Tile/Layouts.td"

def Tile_Format : Attr<CPred<"::llvm::isa<::mlac::mla::FormatAttr>($_self)">, "format"> {
  let storageType = "::mlac::mla::FormatAttr";
  let returnType = storageType;
  let convertFromStorage = "$_self";
}

def Tile_LoadOp : Tile_Op<"load", [
    Pure, TypesMatchWith<"result is an element of tensor", "tensor", "result",
                         "::llvm::cast<::mlir::MemRefType>($_self).getElementType()">]> {
  let summary = "Reads one element of an input";
  let description = [{
    ```text
    result = tensor[indices] if they are in range, else 0
    ```

    Inputs do not change while a kernel runs, so the op is pure.

    ```mlir
    func.func @length(%lengths: memref<?xi32>, %query: index) -> i32 {
      %length = mla_tile.load %lengths[%query] : memref<?xi32>
      return %length : i32
    }
    ```
  }];
  let arguments = (ins AnyMemRef:$tensor, Variadic<Index>:$indices);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$tensor `[` $indices `]` attr-dict `:` type($tensor)";
  let hasVerifier = 1;
}

// Where a matrix's rows end on the tensor's last axis, if that is within the tile.
defvar Tile_RowEnd = DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>, "0">;

// Ops on `tensor[origin + outer[i] on axis - 1 + rows[i] on axis + j on the last axis]`.
class Tile_RowsOp<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [
        AttrSizedOperandSegments,
        OptionalTypesMatchWith<"outer has the type of rows", "rows", "outer", "$_self">]> {
  dag rowArguments = (ins Variadic<Index>:$origin, Tile_Rows:$rows, Optional<Tile_Rows>:$outer,
                          ConfinedAttr<I64Attr, [IntNonNegative]>:$axis);
  string rowFormat =
      "$tensor `[` $origin `]` `rows` $rows (`of` $outer^)? `along` $axis";
  let hasVerifier = 1;
}

def Tile_GatherOp : Tile_RowsOp<"gather", [
    ConditionallySpeculatable, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Reads rows of an input";
  let description = [{
    ```text
    result[i, j] = tensor[origin, moved by rows[i] along axis and j along the last axis]
                   if rows[i] >= 0, else 0
    ```

    A vector has no `j`. A matrix's rows must be contiguous, and 16-byte aligned
    unless the op says `unaligned`.
    From a tensor of bytes the tile may have any type, which `j` then counts.

    In `rows %rows of %outer`, here and in the ops below, `outer[i]` also moves row
    `i` along the axis before `axis`: to its page, say.

    An `end` other than 0 is where rows end on the last axis, at a multiple of 16
    bytes. Columns from there on are 0 here, and `mla_tile.scatter` skips them.

    `once` is a hint that the launch is unlikely to read these rows again.

    The op is pure unless it is `coherent`. Then the launch may write the tensor,
    and the op stays in order with stores, fences and atomics. `memref.load` does
    the same for one element.

    ```mlir
    func.func @keys(%cache: memref<?x1x576xbf16>, %rows: tensor<64xi32>, %zero: index) {
      %keys = mla_tile.gather %cache[%zero, %zero, %zero] rows %rows along 0
          : memref<?x1x576xbf16>, tensor<64xi32> -> tensor<64x576xbf16>
      return
    }
    ```
  }];
  let arguments = !con((ins AnyMemRef:$tensor), rowArguments,
                       (ins UnitAttr:$once, UnitAttr:$coherent, UnitAttr:$unaligned, Tile_RowEnd:$end));
  let results = (outs Tile_Tile:$result);
  let extraClassDeclaration = [{
    ::mlir::Speculation::Speculatability getSpeculatability();
  }];
  let assemblyFormat = rowFormat # [{
    attr-dict `:` type($tensor) `,` type($rows) `->` type($result)
  }];
}

defvar Tile_FormatExample = [{
    #fp8 = #mla.format<planes = [80], segments = [
      <width = 64, type = f8E4M3FN, offset = 0, scale = <type = f32, group = 64, offset = 64>>]>
}];

def Tile_FetchOp : Tile_RowsOp<"fetch", [Pure]> {
  let summary = "Reads rows of an input as they are stored";
  let description = [{
    ```text
    decode(result) = gather(what the tensor's rows stand for, origin, rows)
    ```

    `scales` is the format's second buffer, which has the same indices. With
    several planes, `axis` counts the rows of a page. Columns past the format's
    width are 0.

    If the result has several formats, `choice` is the place among them of the one
    that the tensor has. It is the same for all threads.

    ```mlir}] # !cast<string>(Tile_FormatExample) # [{
    func.func @keys(%cache: memref<?x80xi8>, %rows: tensor<64xi32>, %zero: index) {
      %packed = mla_tile.fetch %cache[%zero, %zero] rows %rows along 0
          : memref<?x80xi8>, tensor<64xi32> -> <tensor<64x64xbf16>, #fp8 from 0>
      return
    }
    ```
  }];
  let arguments = !con((ins AnyMemRef:$tensor), rowArguments,
                       (ins Optional<AnyMemRef>:$scales, Optional<I32>:$choice));
  let results = (outs Tile_PackedType:$result);
  let assemblyFormat = rowFormat # [{
    (`scales` `(` $scales^ `:` type($scales) `)`)? (`choice` `(` $choice^ `)`)?
    attr-dict `:` type($tensor) `,` type($rows) `->` type($result)
  }];
}

def Tile_DecodeOp : Tile_Op<"decode", [
    Pure, TypesMatchWith<"result is the packed tile", "packed", "result",
                         "::llvm::cast<PackedType>($_self).getTile()">]> {
  let summary = "Turns stored rows into their values";
  let description = [{
    ```text
    result[i, j] = code[i, j] * (scale[i, j / group] * factor)
    ```

    The products are in f32, and are rounded once to the result's type. A code or
    a scale that stands for NaN gives NaN. `factor` is 1 by default.

    ```mlir}] # !cast<string>(Tile_FormatExample) # [{
    func.func @keys(%packed: !mla_tile.packed<tensor<64x64xbf16>, #fp8 from 0>) {
      %keys = mla_tile.decode %packed : <tensor<64x64xbf16>, #fp8 from 0>
      return
    }
    ```
  }];
  let arguments = (ins Tile_PackedType:$packed, Optional<F32>:$factor);
  let results = (outs Tile_Matrix:$result);
  let assemblyFormat = "$packed (`factor` `(` $factor^ `)`)? attr-dict `:` type($packed)";
}

def Tile_GatherScalesOp : Tile_RowsOp<"gather_scales", [Pure]> {
  let summary = "Reads the scales of rows of FP4";
  let description = [{
    ```text
    result[i, g] = the scale of group g of the row that gather(tensor, origin, rows) has at i,
                   or all zero bits if rows[i] < 0
    ```

    `tensor` is the buffer in which `format` keeps them. They need no alignment.

    ```mlir
    #mxfp4 = #mla.format<planes = [32], segments = [
      <width = 64, type = f4E2M1FN, offset = 0,
       scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true>>]>
    func.func @scales(%scales: memref<?x2xi8>, %rows: tensor<64xi32>, %zero: index) {
      %tile = mla_tile.gather_scales %scales[%zero, %zero] rows %rows along 0 as(#mxfp4)
          : memref<?x2xi8>, tensor<64xi32> -> tensor<64x2xf8E8M0FNU>
      return
    }
    ```
  }];
  let arguments = !con((ins AnyMemRef:$tensor), rowArguments, (ins Tile_Format:$format));
  let results = (outs Tile_TileOf<[F8E8M0FNU, F8E4M3FN], [2], "2D tile">:$result);
  let assemblyFormat = rowFormat # [{
    `as` `(` qualified($format) `)` attr-dict `:` type($tensor) `,` type($rows) `->` type($result)
  }];
}

def Tile_PrefetchOp : Tile_Op<"prefetch"> {
  let summary = "Starts bringing consecutive rows of an input closer";
  let description = [{
    ```text
    no effect, but that a later read of these rows may be quicker:
    tensor[origin, moved along axis by first, ..., first + count - 1]
    ```

    `format` says where the rows' bytes are. `count` may be 0 or less.

    ```mlir}] # !cast<string>(Tile_FormatExample) # [{
    func.func @keys(%cache: memref<?x80xi8>, %first: i32, %count: i32, %zero: index) {
      mla_tile.prefetch %cache[%zero, %zero] from %first count %count along 0 as(#fp8)
          : memref<?x80xi8>
      return
    }
    ```
  }];
  let arguments = (ins AnyMemRef:$tensor, Variadic<Index>:$origin, I32:$first, I32:$count,
                       ConfinedAttr<I64Attr, [IntNonNegative]>:$axis, Tile_Format:$format);
  let assemblyFormat = [{
    $tensor `[` $origin `]` `from` $first `count` $count `along` $axis
    `as` `(` qualified($format) `)` attr-dict `:` type($tensor)
  }];
  let hasVerifier = 1;
}

def Tile_ScatterOp : Tile_RowsOp<"scatter"> {
  let summary = "Writes rows of an output";
  let description = [{
    ```text
    if rows[i] >= 0:
      tensor[origin, moved by rows[i] along axis and j along the last axis] = tile[i, j]
    ```

    A vector has no `j`. A matrix's rows must be contiguous.

    ```mlir
    func.func @lse(%lse: memref<?x?xf32>, %tile: tensor<64xf32>, %heads: tensor<64xi32>,
                   %query: index, %zero: index) {
      mla_tile.scatter %tile to %lse[%query, %zero] rows %heads along 1
          : tensor<64xf32>, memref<?x?xf32>, tensor<64xi32>
      return
    }
    ```
  }];
  let arguments = !con((ins Tile_Tile:$tile, Arg<AnyMemRef, "", [MemWrite]>:$tensor),
                       rowArguments, (ins Tile_RowEnd:$end));
  let assemblyFormat = "$tile `to` " # rowFormat #
      " attr-dict `:` type($tile) `,` type($tensor) `,` type($rows)";
}

def Tile_CopyOp : Tile_RowsOp<"copy"> {
  let summary = "Starts gathering rows into shared memory";
  let description = [{
    ```text
    slot = gather(tensor, origin, rows), by the time that the next commit is waited for
    ```

    `threads` says which thread moves which element. With `boxes`, a warp whose
    rows are consecutive in an argument of the kernel moves them a panel at a
    time; on a chip that can gather boxes, so does one with scattered rows.
    Lowering the channel sets the `barrier` that counts those bytes, and
    in a shared channel `multicast`: one block moves each box for all. `once` is as
    for `gather`.

    ```mlir
    func.func @keys(%cache: memref<?x576xbf16>, %rows: tensor<64xi32>, %zero: index,
                    %slot: !mla_tile.shared<64x576xbf16>) {
      mla_tile.copy %cache[%zero, %zero] rows %rows along 0 to %slot
          : memref<?x576xbf16>, tensor<64xi32>, <64x576xbf16>
      return
    }
    ```
  }];
  let arguments = !con((ins AnyMemRef:$tensor), rowArguments,
                       (ins Arg<Tile_SharedType, "", [MemWrite]>:$slot,
                            OptionalAttr<Tile_ThreadsAttr>:$threads, UnitAttr:$boxes,
                            UnitAttr:$once, UnitAttr:$multicast, Optional<AnyType>:$barrier,
                            Tile_RowEnd:$end));
  let assemblyFormat = rowFormat # [{
    `to` $slot (`by` `(` qualified($threads)^ `)`)?
    (`barrier` `(` $barrier^ `:` type($barrier) `)`)? attr-dict
    `:` type($tensor) `,` type($rows) `,` type($slot)
  }];
}

def Tile_ReadOp : Tile_Op<"read", [
    AllShapesMatch<["slot", "tile"]>, AllElementTypesMatch<["slot", "tile"]>]> {
  let summary = "Moves a tile from a slot to registers";
  let description = [{
    ```text
    tile = slot
    ```

    ```mlir
    func.func @read(%slot: !mla_tile.shared<64xf32>) {
      %alpha = mla_tile.read %slot : <64xf32> -> tensor<64xf32>
      return
    }
    ```
  }];
  let arguments = (ins Arg<Tile_SharedType, "", [MemRead]>:$slot);
  let results = (outs Tile_Tile:$tile);
  let assemblyFormat = "$slot attr-dict `:` type($slot) `->` type($tile)";
}

def Tile_WriteOp : Tile_Op<"write", [
    AllShapesMatch<["slot", "tile"]>, AllElementTypesMatch<["slot", "tile"]>]> {
  let summary = "Moves a tile from registers to shared memory";
  let description = [{
    ```text
    slot = tile
    ```

    In a channel that a cluster shares, each block writes its share of the tile
    to all of them. Lowering the channel sets the `barrier` that counts its bytes.

    ```mlir
    func.func @write(%alpha: tensor<64xf32>, %slot: !mla_tile.shared<64xf32>) {
      mla_tile.write %alpha to %slot : tensor<64xf32>, <64xf32>
      return
    }
    ```
  }];
  let arguments = (ins Tile_Tile:$tile, Arg<Tile_SharedType, "", [MemWrite]>:$slot,
                       Optional<AnyType>:$barrier);
  let assemblyFormat = [{
    $tile `to` $slot (`barrier` `(` $barrier^ `:` type($barrier) `)`)?
    attr-dict `:` type($tile) `,` type($slot)
  }];
}

#endif // MLAC_DIALECT_TILE_MEMORYOPS_TD
