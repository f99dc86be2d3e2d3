// Matrix products.

#ifndef MLAC_DIALECT_TILE_PRODUCTOPS_TD
#define MLAC_DIALECT_TILE_PRODUCTOPS_TD

include "dialect/Tile/Layouts.td"

class Tile_ProductOp<string mnemonic, list<Trait> traits, code declarations = "">
    : Tile_Op<mnemonic, traits # [
        AttrSizedOperandSegments, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  dag scaleArguments = (ins Optional<Tile_MatrixOperand>:$lhs_scales,
                            Optional<Tile_MatrixOperand>:$rhs_scales);
  string factorFormat = [{
    $lhs `,` $rhs (`transposed` $transposed^)?
    (`lhs_scales` `(` $lhs_scales^ `:` type($lhs_scales) `)`)?
    (`rhs_scales` `(` $rhs_scales^ `:` type($rhs_scales) `)`)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = declarations # [{
    /// The axis of `rhs` that is summed over.
    int getRhsReductionAxis() { return getTransposed() ? 1 : 0; }
    int64_t getReductionSize() { return countCodes(getLhs()).column(); }
    Side getSide(bool isRhs) {
      return isRhs ? Side{getRhs(), getRhsScales(), getRhsReductionAxis(), 1}
                   : Side{getLhs(), getLhsScales(), 1, 0};
    }
  }];
}

def Tile_Narrowing : I32EnumAttr<"Narrowing", "narrower factors that a product permits", [
    I32EnumAttrCase<"Stored", 0, "stored">, I32EnumAttrCase<"Fp8", 1, "fp8">,
    I32EnumAttrCase<"Fp4", 2, "fp4">]> {
  let cppNamespace = "::mlac::tile";
}

def Tile_ContractOp : Tile_ProductOp<"contract", [
    OptionalTypesMatchWith<"acc has the result's type", "result", "acc", "$_self">]> {
  let summary = "Multiplies two tiles";
  let description = [{
    ```text
    result[i, j] = acc[i, j] + sum_k lhs[i, k] * rhs[k, j]
    ```

    With `transposed`, the last factor is `rhs[j, k]`. `acc` defaults to 0. If
    `rhs` has more columns than the formula reads, the rest are not touched.

    The factors have one type, unless `rhs` is of FP8 or FP4. An `i8` holds two
    `f4E2M1FN` of a row, the first in its low half. Each of a factor's scales
    multiplies a block of it, whose size the shapes give.

    Some chips sum FP8 products in fewer bits than f32 has. With `exact` they do
    not, at several times the cost.

    `may_narrow` permits `mla-narrow-operands` to multiply a cache's codes: if `lhs`
    is `stored` so too, or by rounding it to `fp8` or `fp4`.

    ```mlir
    func.func @score(%q: tensor<64x576xbf16>, %k: !mla_tile.shared<32x576xbf16>) {
      %s = mla_tile.contract %q, %k transposed
          : tensor<64x576xbf16>, !mla_tile.shared<32x576xbf16> -> tensor<64x32xf32>
      return
    }
    ```
  }];
  let arguments = !con((ins Tile_MatrixOperand:$lhs, Tile_MatrixOperand:$rhs,
                            Optional<Tile_Accumulator>:$acc, UnitAttr:$transposed),
                       scaleArguments, (ins UnitAttr:$exact, OptionalAttr<Tile_Narrowing>:$narrowing));
  let results = (outs Tile_Accumulator:$result);
  let assemblyFormat = "(`exact` $exact^)?" # factorFormat # [{
    (`into` $acc^)? (`may_narrow` $narrowing^)? attr-dict
    `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
}

def Tile_ExactIfOp : Tile_Op<"exact_if", [Pure, AllTypesMatch<["tile", "result"]>]> {
  let summary = "Says when a tile needs products with f32 sums";
  let description = [{
    ```text
    result = tile
    ```

    `tile` is computed from a product. While `condition` holds, the product has too
    few results for their errors to average out: those of all rows, or of the
    `rows` that are true. `mla-exact-fallback` acts on that, and removes the op.

    ```mlir
    func.func @few_heads(%products: tensor<16x64xf32>, %few: i1) {
      %right = mla_tile.exact_if %few, %products : tensor<16x64xf32>
      return
    }
    ```
  }];
  let arguments = (ins I1:$condition, Tile_Accumulator:$tile,
                       Optional<Tile_TileOf<[I1], [1], "1D tile">>:$rows);
  let results = (outs Tile_Accumulator:$result);
  let assemblyFormat = [{
    $condition `,` $tile (`rows` `(` $rows^ `:` type($rows) `)`)? attr-dict `:` type($tile)
  }];
  let hasVerifier = 1;
}

def Tile_MmaOp : Tile_ProductOp<"mma", [], [{
    Product describe();
  }]> {
  let summary = "Starts a contraction on the matrix unit";
  let description = [{
    ```text
    await(result) = contract(lhs, rhs, acc)
    ```

    `atom` names one of the target's instruction families. Its A is `lhs`, or
    `rhs` if `swapped`, which changes layouts but not the result. The op reads
    its shared operands until it is awaited. Products finish in the order that
    they start, so `acc` may be the future of an earlier one.

    ```mlir
    func.func @score(%q: !mla_tile.shared<64x64xbf16>, %k: !mla_tile.shared<64x64xbf16>) {
      %s = mla_tile.mma "wgmma" %q, %k transposed
          : !mla_tile.shared<64x64xbf16>, !mla_tile.shared<64x64xbf16> -> <tensor<64x64xf32>>
      return
    }
    ```
  }];
  let arguments = !con((ins StrAttr:$atom, Tile_MatrixOperand:$lhs, Tile_MatrixOperand:$rhs,
                            Optional<AnyTypeOf<[Tile_Accumulator, Tile_FutureType]>>:$acc,
                            UnitAttr:$transposed, UnitAttr:$swapped),
                       scaleArguments);
  let results = (outs Tile_FutureType:$result);
  let assemblyFormat = "$atom (`swapped` $swapped^)?" # factorFormat # [{
    (`into` `(` $acc^ `:` type($acc) `)`)?
    attr-dict `:` type($lhs) `,` type($rhs) `->` type($result)
  }];
}

def Tile_AwaitOp : Tile_Op<"await", [
    TypesMatchWith<"result is the future's tile", "future", "result",
                   "::llvm::cast<FutureType>($_self).getTile()">]> {
  let summary = "Waits for a contraction";
  let description = [{
    ```text
    wait until at most `pending` of this role's products are unfinished
    ```

    `pending` is at most the number of products started since the one awaited.

    ```mlir
    func.func @finish(%future: !mla_tile.future<tensor<64x64xf32>>) {
      %s = mla_tile.await %future : <tensor<64x64xf32>>
      return
    }
    ```
  }];
  let arguments = (ins Tile_FutureType:$future,
      DefaultValuedOptionalAttr<ConfinedAttr<I64Attr, [IntNonNegative]>, "0">:$pending);
  let results = (outs Tile_Accumulator:$result);
  let assemblyFormat = "$future (`pending` $pending^)? attr-dict `:` type($future)";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// How many products start between the awaited one and this op.
    int64_t countLaterProducts();
  }];
}

def Tile_IssueOp : Tile_ProductOp<"issue", [], [{
    Product describe();
  }]> {
  let summary = "Starts a contraction into tensor memory";
  let description = [{
    ```text
    slot = contract(lhs, rhs, slot if accumulates, else 0)
    ```

    Products finish in the order that they start. The role's next commit or
    release takes effect only when all of them have.

    ```mlir
    mla_tile.kernel @score(%message: i32, %again: i1) {
      %keys = mla_tile.ring "gather" : <1 x <64x64xbf16>>
      %scores = mla_tile.ring "score" in_tensor_memory : <2 x <64x64xf32>>
      %k = mla_tile.slot %keys[%message] : <1 x <64x64xbf16>>
      %s = mla_tile.slot %scores[%message] : <2 x <64x64xf32>>
      mla_tile.issue %k, %k transposed to %s accumulates %again
          : !mla_tile.shared<64x64xbf16>, !mla_tile.shared<64x64xbf16>, <64x64xf32>
    }
    ```
  }];
  let arguments = !con((ins Tile_MatrixOperand:$lhs, Tile_MatrixOperand:$rhs, Tile_SharedType:$slot,
                            I1:$accumulates, UnitAttr:$transposed),
                       scaleArguments);
  let assemblyFormat = factorFormat # [{
    `to` $slot `accumulates` $accumulates attr-dict `:` type($lhs) `,` type($rhs) `,` type($slot)
  }];
}

def Tile_RescaleOp : Tile_Op<"rescale"> {
  let summary = "Multiplies the rows of a sum in tensor memory";
  let description = [{
    ```text
    slot[i, j] *= factors[i]
    ```

    A channel's only reader may do this before it releases the slot, for the next
    product to add to. `threads` says which thread changes which element. A warp
    whose factors are all 1 touches nothing.

    ```mlir
    mla_tile.kernel @correct(%message: i32, %alpha: tensor<64xf32>) {
      %sums = mla_tile.ring "accumulate" in_tensor_memory : <1 x <64x256xf32>>
      %slot = mla_tile.slot %sums[%message] : <1 x <64x256xf32>>
      mla_tile.rescale %slot by %alpha : <64x256xf32>, tensor<64xf32>
    }
    ```
  }];
  let arguments = (ins Arg<Tile_SharedType, "", [MemRead, MemWrite]>:$slot,
                       Tile_TileOf<[F32], [1], "1D tile">:$factors,
                       OptionalAttr<Tile_ThreadsAttr>:$threads);
  let assemblyFormat = "$slot `by` $factors attr-dict `:` type($slot) `,` type($factors)";
  let hasVerifier = 1;
}

#endif // MLAC_DIALECT_TILE_PRODUCTOPS_TD
