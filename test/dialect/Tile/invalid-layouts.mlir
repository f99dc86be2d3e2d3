// RUN: mla-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{expects a tile of one or two positive, static sizes}}
!type = tensor<?x4xf32, #mla_tile.threads<lanes = [(1, 0)], warps = []>>

// -----

// expected-error @below {{expects a tile of one or two positive, static sizes}}
!type = tensor<2x2x2xf32, #mla_tile.threads<lanes = [(1, 0)], warps = []>>

// -----

// Two bits select the same row.
// expected-error @below {{expects each thread bit to select nothing, or its own bit of an axis that it divides evenly}}
!type = tensor<4x4xf32, #mla_tile.threads<lanes = [(1, 0), (1, 0)], warps = []>>

// -----

// One bit selects on both axes.
// expected-error @below {{expects each thread bit to select nothing, or its own bit of an axis that it divides evenly}}
!type = tensor<4x4xf32, #mla_tile.threads<lanes = [(1, 1)], warps = []>>

// -----

// 3 is not one bit.
// expected-error @below {{expects each thread bit to select nothing, or its own bit of an axis that it divides evenly}}
!type = tensor<12x4xf32, #mla_tile.threads<lanes = [(3, 0)], warps = []>>

// -----

// The shares of 6 columns would be 4 and 2.
// expected-error @below {{expects each thread bit to select nothing, or its own bit of an axis that it divides evenly}}
!type = tensor<4x6xf32, #mla_tile.threads<lanes = [(0, 2)], warps = []>>

// -----

// expected-error @below {{expects a tile of one or two positive, static sizes}}
!type = !mla_tile.shared<f32>

// -----

// expected-error @below {{expects a tile of one or two positive, static sizes}}
!type = !mla_tile.shared<0x4xf32>

// -----

// expected-error @below {{expects elements of whole bytes, but found 'i1'}}
!type = !mla_tile.shared<4xi1>

// -----

// expected-error @below {{expects elements of whole bytes, but found 'index'}}
!type = !mla_tile.shared<4xindex>

// -----

// (1, 0) and (0, 3) collide.
// expected-error @below {{expects offsets that give each element a place of its own, with no gaps}}
!type = !mla_tile.shared<2x4xf32, #mla_tile.offsets<rows = [3], columns = [1, 2]>>

// -----

// Offsets 4 to 7 are a gap.
// expected-error @below {{expects offsets that give each element a place of its own, with no gaps}}
!type = !mla_tile.shared<2x4xf32, #mla_tile.offsets<rows = [8], columns = [1, 2]>>

// -----

// A bit of the row has no offset.
// expected-error @below {{expects offsets that give each element a place of its own, with no gaps}}
!type = !mla_tile.shared<4x4xf32, #mla_tile.offsets<rows = [4], columns = [1, 2]>>

// -----

// The last panel is not whole.
// expected-error @below {{expects offsets that give each element a place of its own, with no gaps}}
!type = !mla_tile.shared<2x6xf32, #mla_tile.offsets<rows = [4], columns = [1, 2]>>

// -----

// expected-error @below {{expects at least one slot, but found 0}}
!type = !mla_tile.ring<0 x <4xf32>>
