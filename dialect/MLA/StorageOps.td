// Moving rows into and out of their stored form.

#ifndef MLAC_DIALECT_MLA_STORAGEOPS_TD
#define MLAC_DIALECT_MLA_STORAGEOPS_TD

include "dialect/MLA/Format.td"

defvar MLA_CacheElements = [BF16, F16, F8E4M3FN, F8E4M3FNUZ, I8];

// Ops on the rows of `cache` that `slots` names.
class MLA_SlotsOp<string mnemonic, list<Trait> traits = []>
    : MLA_Op<mnemonic, traits # [AttrSizedOperandSegments]> {
  dag slotArguments = (ins Optional<MLA_TensorScale>:$tensor_scale, UnitAttr:$paged,
                           OptionalAttr<MLA_FormatAttr>:$format);
  string slotFormat = [{
    $cache `[` $slots `]`
    oilist(`paged` $paged
         | `format` `(` qualified($format) `)`
         | `scales` `(` $scales `:` type($scales) `)`
         | `tensor_scale` `(` $tensor_scale `:` type($tensor_scale) `)`)
    attr-dict `:`
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    Cache getStorage() { return {getCache(), getScales(), getFormatAttr(), getPaged()}; }
    Axis getSlotAxis() { return {getSlots(), "slots", 0}; }

    /// The axes of this op's operands and results that must be of one size.
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

def MLA_StoreKVOp : MLA_SlotsOp<"store_kv"> {
  let summary = "Writes rows into a cache";
  let description = [{
    ```text
    cache[slots[i], g, :] = encode(rows[i, g, :] / tensor_scale)
    ```

    | Operand | Shape |
    |---|---|
    | `rows` | `[tokens, kv_heads, width]` |
    | `cache` | `[keys, kv_heads, width]`; if `paged`, `[pages, P, kv_heads, width]` |
    | `scales` | as `cache`, for a format that keeps scales apart |
    | `slots` | `[tokens]` |

    A slot outside the cache is skipped, and bytes that the format does not use
    are left alone. A slot that is named twice gets some mixture of its rows.

    `encode` chooses each group's scale by the rule of its `#mla.scale`. It
    divides each element by the stored scale, and rounds the quotient to the
    nearest stored value, ties to even, saturating. All arithmetic is in f32, and
    a division by a scale of 0 gives 0, so the result is defined to the bit.

    NaN and the infinities do not count in `amax`. A 16-bit type stores an
    infinity as it is. Otherwise they are stored as the type's quiet NaN or, if
    it has none, as 0 in a group whose scale is NaN. A power of two that serves
    as a scale is from 2^-127 to 2^127.

    ```mlir
    #mxfp4 = #mla.format<planes = [64], segments = [
      <width = 128, type = f4E2M1FN, offset = 0,
       scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true, rule = exponent>>]>
    func.func @append(%rows: tensor<?x1x128xbf16>, %cache: memref<?x?x1x64xi8>,
                      %scales: memref<?x?x1x4xi8>, %slots: tensor<?xi64>) {
      mla.store_kv %rows to %cache[%slots] paged format(#mxfp4)
          scales(%scales : memref<?x?x1x4xi8>)
          : tensor<?x1x128xbf16>, memref<?x?x1x64xi8>, tensor<?xi64>
      return
    }
    ```
  }];
  let arguments = !con((ins
    RankedTensorOf<[BF16, F16, F32]>:$rows,
    Arg<MemRefOf<MLA_CacheElements>, "", [MemWrite]>:$cache,
    1DTensorOf<[I32, I64]>:$slots,
    Arg<Optional<MemRefOf<[I8, F32]>>, "", [MemWrite]>:$scales), slotArguments);
  let assemblyFormat = "$rows `to` " # slotFormat #
      "type($rows) `,` type($cache) `,` type($slots)";
}

def MLA_LoadKVOp : MLA_SlotsOp<"load_kv", [
    Pure, DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Reads rows out of a cache";
  let description = [{
    ```text
    rows[i, g, :] = tensor_scale * decode(cache[slots[i], g, :])
    ```

    The shapes are those of `mla.store_kv`. A slot outside the cache gives zeros.
    Each element is rounded once.

    ```mlir
    func.func @read(%cache: tensor<?x?x1x576xf8E4M3FN>, %slots: tensor<?xi32>, %factor: f32) {
      %rows = mla.load_kv %cache[%slots] paged tensor_scale(%factor : f32)
          : tensor<?x?x1x576xf8E4M3FN>, tensor<?xi32> -> tensor<?x1x576xbf16>
      return
    }
    ```
  }];
  let arguments = !con((ins
    RankedTensorOf<MLA_CacheElements>:$cache,
    1DTensorOf<[I32, I64]>:$slots,
    Optional<RankedTensorOf<[I8, F32]>>:$scales), slotArguments);
  let results = (outs RankedTensorOf<[BF16, F16]>:$rows);
  let assemblyFormat = slotFormat # "type($cache) `,` type($slots) `->` type($rows)";
}

def MLA_QuantizeOp : MLA_Op<"quantize", [
    Pure, DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Encodes each row of a tensor";
  let description = [{
    ```text
    tensor_scale  = amax(rows) / max, or 1 if there is no such result
    codes, scales = encode(rows / tensor_scale)
    ```

    | Value | Shape |
    |---|---|
    | `rows` | `[tokens, heads?, width]` |
    | `codes` | `[tokens, heads?, bytes]` of i8; without a `format`, as `rows`, of FP8 |
    | `scales` | `[tokens, heads?, scales]`, if the format keeps scales apart |
    | `tensor_scale` | `[1]`; optional, for a format of one segment |

    `encode` is that of `mla.store_kv`. The format has one plane, and uses every
    byte of `codes` and `scales`.

    ```mlir
    #blocks = #mla.format<planes = [256], segments = [
      <width = 256, type = f8E4M3FN, offset = 0,
       scale = <type = f32, group = 128, offset = 0, apart = true, rule = product,
                floor = 1.0e-4>>]>
    func.func @both(%rows: tensor<?x256xbf16>) {
      %codes, %scales = mla.quantize %rows format(#blocks)
          : tensor<?x256xbf16> -> tensor<?x256xi8>, tensor<?x2xf32>
      %fp8, %factor = mla.quantize %rows
          : tensor<?x256xbf16> -> tensor<?x256xf8E4M3FN>, tensor<1xf32>
      return
    }
    ```
  }];
  let arguments = (ins RankedTensorOf<[BF16, F16, F32]>:$rows,
                       OptionalAttr<MLA_FormatAttr>:$format);
  let results = (outs RankedTensorOf<[F8E4M3FN, F8E4M3FNUZ, I8]>:$codes,
                      Variadic<RankedTensorOf<[I8, F32]>>:$factors);
  let assemblyFormat = [{
    $rows (`format` `(` qualified($format)^ `)`)? attr-dict
    `:` type($rows) `->` type($codes) (`,` type($factors)^)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The `factors` are these two, either of which may be null.
    ::mlir::Value getScales();
    ::mlir::Value getTensorScale();
    /// The results, as a cache with a row for each of `rows`.
    Cache getStorage() { return {getCodes(), getScales(), getFormatAttr(), false}; }

    /// The axes of this op's operand and results that must be of one size.
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

def MLA_ReorderScalesOp : MLA_Op<"reorder_scales", [
    Pure, DeclareOpInterfaceMethods<OpAsmOpInterface, ["getAsmResultNames"]>]> {
  let summary = "Interleaves scales, or puts them back in rows";
  let description = [{
    ```text
    interleaved[p, 0, h, g / 4 * 512 + r % 32 * 16 + r / 32 * 4 + g % 4] = plain[p, r, h, g]
    ```

    | Value | Shape |
    |---|---|
    | plain | `[pages, 128, heads, G]`, or `[tokens, heads, G]` with token `p * 128 + r` |
    | interleaved | `[pages, 1, heads, 128 * G]`, with G rounded up to a multiple of 4 |

    Either may be the `source`. What the source lacks is 0. A result without
    pages has as many tokens as its type or `tokens` says.

    ```mlir
    func.func @both(%plain: tensor<?x4x8xi8>, %count: i32) {
      %interleaved = mla.reorder_scales %plain : tensor<?x4x8xi8> -> tensor<?x1x4x1024xi8>
      %again = mla.reorder_scales %interleaved tokens(%count)
          : tensor<?x1x4x1024xi8> -> tensor<?x4x8xi8>
      return
    }
    ```
  }];
  let arguments = (ins RankedTensorOf<[I8]>:$source, Optional<I32>:$tokens);
  let results = (outs RankedTensorOf<[I8]>:$scales);
  let assemblyFormat = [{
    $source (`tokens` `(` $tokens^ `)`)? attr-dict `:` type($source) `->` type($scales)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    bool interleaves() {
      return getType().getShape().back() > getSource().getType().getShape().back();
    }
    ::mlir::TypedValue<::mlir::RankedTensorType> getPlain() {
      return interleaves() ? getSource() : getScales();
    }
    ::mlir::TypedValue<::mlir::RankedTensorType> getInterleaved() {
      return interleaves() ? getScales() : getSource();
    }
    bool isPaged() { return getPlain().getType().getRank() == 4; }

    /// The axes of this op's operand and result that must be of one size.
    ::llvm::SmallVector<AxisMatch> getAxisMatches();
  }];
}

#endif // MLAC_DIALECT_MLA_STORAGEOPS_TD
