"""Prints a program whose score region reads as many tensors as the argument says."""

import sys

TYPE = "tensor<3x9xf32>"
numbers = range(int(sys.argv[1]))
arguments = "".join(f", %bias{n}: {TYPE}" for n in numbers)
sums = "".join(
    f"""
    %b{n} = tensor.extract %bias{n}[%head, %key] : {TYPE}
    %s{n + 1} = arith.addf %s{n}, %b{n} : f32"""
    for n in numbers
)
print(f"""
func.func @many(%q: tensor<2x3x64xf16>, %kv: tensor<9x1x64xf16>, %scale: f32{arguments})
    -> tensor<2x3x64xf16> {{
  %view = mla.gather_kv %kv : tensor<9x1x64xf16> -> !mla.kv<64xf16>
  %out, %lse = mla.attention %q, %view scale(%scale)
      : tensor<2x3x64xf16>, !mla.kv<64xf16> -> tensor<2x3x64xf16>, tensor<2x3xf32> score {{
  ^bb0(%s0: f32, %request: index, %head: index, %query: index, %key: index):{sums}
    mla.yield %s{len(numbers)} : f32
  }}
  return %out : tensor<2x3x64xf16>
}}""")
