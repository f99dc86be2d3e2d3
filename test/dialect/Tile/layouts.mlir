// RUN: mla-opt --verify-roundtrip %s | FileCheck %s

// Layouts print once, at the top.
// CHECK: #offsets = #mla_tile.offsets<rows = [5, 10], columns = [1, 2]>
// CHECK: #threads = #mla_tile.threads<lanes = [(0, 2), (1, 0), (0, 0)], warps = [(2, 0)]>
#swizzled = #mla_tile.offsets<rows = [5, 10], columns = [1, 2]>
#spread = #mla_tile.threads<lanes = [(0, 2), (1, 0), (0, 0)], warps = [(2, 0)]>

// A width need not be a power of two.
// CHECK: @registers(tensor<4x12xf32, #threads>, !mla_tile.future<tensor<4x12xf32, #threads>>)
func.func private @registers(tensor<4x12xf32, #spread>,
                             !mla_tile.future<tensor<4x12xf32, #spread>>)

// CHECK: @shared(!mla_tile.shared<64xi32>, !mla_tile.shared<4x12xbf16, #offsets>)
func.func private @shared(!mla_tile.shared<64xi32>, !mla_tile.shared<4x12xbf16, #swizzled>)

// CHECK: @channels(!mla_tile.ring<3 x <4x12xbf16, #offsets>>, !mla_tile.channel)
func.func private @channels(!mla_tile.ring<3 x <4x12xbf16, #swizzled>>, !mla_tile.channel)
