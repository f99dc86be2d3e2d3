// How a cache stores a row. One definition drives its readers and its writers.

#ifndef MLAC_DIALECT_MLA_FORMAT_TD
#define MLAC_DIALECT_MLA_FORMAT_TD

include "dialect/MLA/Dialect.td"
include "mlir/IR/EnumAttr.td"

class MLA_Attr<string name, string attrMnemonic> : AttrDef<MLA_Dialect, name> {
  let mnemonic = attrMnemonic;
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def MLA_ScaleRule : I32Enum<"ScaleRule", "way to choose a scale", [
    I32EnumCase<"Quotient", 0, "quotient">, I32EnumCase<"Product", 1, "product">,
    I32EnumCase<"Exponent", 2, "exponent">]> {
  let cppNamespace = "::mlac::mla";
}

def MLA_ScaleAttr : MLA_Attr<"Scale", "scale"> {
  let summary = "The scales of a segment";
  let description = [{
    Each `group` of elements has one scale of `type`: f32, f8E8M0FNU or
    f8E4M3FN. The scales lie side by side from byte `offset` of the row or, if
    `apart`, of its row in a second buffer.

    If also `interleaved`, a page of 128 rows has a single row in that buffer, in
    the order of Blackwell's matrix unit. Scale `g` of row `r` is its byte
    `g / 4 * 512 + r % 32 * 16 + r / 32 * 4 + g % 4`.

    The other fields matter only to writers. For a group whose largest magnitude
    is `amax`, and a segment whose largest value is `max`, in f32:

    | `rule` | Scale |
    |---|---|
    | `quotient` | `max(amax / max, floor)` |
    | `product` | `max(amax, floor) * (1 / max)` |
    | `exponent` | `2^(e(amax) - e(max))`, from 2^-127 to 2^127. `e` is the exponent, plus 1 for `amax` from a mantissa of 1.75. |

    With `power_of_two`, or as f8E8M0FNU, the scale is then rounded up to a power
    of two. As f8E4M3FN it is rounded to nearest, saturating.
  }];
  let parameters = (ins
    "::mlir::FloatType":$type, "int64_t":$group, "int64_t":$offset,
    DefaultValuedParameter<"bool", "false">:$apart,
    DefaultValuedParameter<"bool", "false">:$interleaved,
    DefaultValuedParameter<"ScaleRule", "ScaleRule::Quotient">:$rule,
    OptionalParameter<"::mlir::FloatAttr">:$floor,
    DefaultValuedParameter<"bool", "false">:$power_of_two);
  let extraClassDeclaration = [{
    int64_t getElementBytes() const { return getType().getWidth() / 8; }
  }];
}

def MLA_SegmentAttr : MLA_Attr<"Segment", "segment"> {
  let summary = "Consecutive columns of one stored type";
  let description = [{
    `width` elements of `type` lie side by side from byte `offset` of the row,
    little-endian, and the first of two in a byte's low half. An element's value
    is what is stored times its group's scale.

    A `shuffled` segment is the whole first plane of several, and a page keeps it
    in the order of AMD's MMA operands. With `n` bytes to a row, byte `d` of row `t`
    is at `t / 16 * 16 * n + d / 16 * 256 + t % 16 * 16 + d % 16`.
  }];
  let parameters = (ins "int64_t":$width, "::mlir::FloatType":$type, "int64_t":$offset,
                        OptionalParameter<"ScaleAttr">:$scale,
                        DefaultValuedParameter<"bool", "false">:$shuffled);
  let extraClassDeclaration = [{
    int64_t getBytes() const { return getWidth() * getType().getWidth() / 8; }
    /// The bytes that its scales take.
    int64_t getScaleBytes() const;
    /// The largest magnitude that a writer stores.
    double getLimit() const;
  }];
}

class MLA_ListParameter<string element> : ArrayRefParameter<element> {
  let parser = "parseBracketed<" # element # ">($_parser)";
  let printer = "printBracketed($_printer, $_self)";
}

def MLA_FormatAttr : MLA_Attr<"Format", "format"> {
  let summary = "How a cache stores a row";
  let description = [{
    The `segments` give the row's columns in order. The row's bytes are cut into
    `planes` of the listed sizes. A page holds the first plane of all its rows,
    then the second, and so on.

    ```text
    #mla.format<planes = [576, 8], segments = [
      <width = 448, type = f8E4M3FN, offset = 0,
       scale = <type = f8E8M0FNU, group = 64, offset = 576, floor = 1.0e-4>>,
      <width = 64, type = bf16, offset = 448>]>
    ```
  }];
  let parameters = (ins MLA_ListParameter<"int64_t">:$planes,
                        MLA_ListParameter<"SegmentAttr">:$segments);
  let extraClassDeclaration = [{
    /// One segment with no scale.
    static FormatAttr getPlain(int64_t width, ::mlir::FloatType type);

    int64_t getWidth() const;
    int64_t getRowBytes() const;
    /// The bytes that a row takes in the second buffer; 0 if there is none.
    int64_t getBytesApart() const;
    bool isInterleaved() const;
    bool isShuffled() const { return getSegments().front().getShuffled(); }
    /// The scale, if it is one f32 for the whole row; otherwise null.
    ScaleAttr getRowScale() const;
    /// The segment, if it is the only one and of FP4 with scales; otherwise null.
    SegmentAttr getScaledFp4() const;
    /// The type, if the one segment is of FP8 with no scale; otherwise null.
    ::mlir::FloatType getPlainFp8() const;
    /// This format, with any scale of the whole row ignored.
    FormatAttr dropRowScale() const;
    /// The plane that holds byte `offset` of the row.
    Plane getPlaneAt(int64_t offset) const;
  }];
}

#endif // MLAC_DIALECT_MLA_FORMAT_TD
