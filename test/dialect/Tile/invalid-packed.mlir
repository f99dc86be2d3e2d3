// RUN: mla-opt --split-input-file --verify-diagnostics %s

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
// expected-error @below {{expects a tile of one or two positive, static sizes}}
!type = !mla_tile.packed<tensor<?x64xbf16>, #fp8 from 0>

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
// expected-error @below {{expects a 2D tile of bf16 or f16}}
!type = !mla_tile.packed<tensor<64xbf16>, #fp8 from 0>

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
// expected-error @below {{expects a 2D tile of bf16 or f16}}
!type = !mla_tile.packed<tensor<16x64xf32>, #fp8 from 0>

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
// expected-error @below {{expects whole groups of 64 of the format's 128 columns}}
!type = !mla_tile.packed<tensor<16x32xbf16>, #fp8 from 0>

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
// expected-error @below {{expects whole groups of 64 of the format's 128 columns}}
!type = !mla_tile.packed<tensor<16x64xbf16>, #fp8 from 32>

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
// expected-error @below {{expects whole groups of 64 of the format's 128 columns}}
!type = !mla_tile.packed<tensor<16x128xbf16>, #fp8 from 64>

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
// expected-error @below {{expects whole groups of 64 of the format's 128 columns}}
!type = !mla_tile.packed<tensor<16x64xbf16>, #fp8 from -64>

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
func.func @row_count(%cache: memref<?x128xi8>, %rows: tensor<8xi32>, %i: index) {
  // expected-error @below {{'mla_tile.fetch' op expects 16 'rows'}}
  %packed = mla_tile.fetch %cache[%i, %i] rows %rows along 0
      : memref<?x128xi8>, tensor<8xi32> -> <tensor<16x128xbf16>, #fp8 from 0>
  return
}

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
func.func @row_bytes(%cache: memref<?x128xf16>, %rows: tensor<16xi32>, %i: index) {
  // expected-error @below {{'mla_tile.fetch' op expects rows of 128 bytes, but found 'memref<?x128xf16>'}}
  %packed = mla_tile.fetch %cache[%i, %i] rows %rows along 0
      : memref<?x128xf16>, tensor<16xi32> -> <tensor<16x128xbf16>, #fp8 from 0>
  return
}

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
func.func @needless_scales(%cache: memref<?x128xi8>, %rows: tensor<16xi32>, %i: index) {
  // expected-error @below {{'mla_tile.fetch' op expects 'scales', of the tensor's rank, if and only if its format keeps scales apart}}
  %packed = mla_tile.fetch %cache[%i, %i] rows %rows along 0 scales(%cache : memref<?x128xi8>)
      : memref<?x128xi8>, tensor<16xi32> -> <tensor<16x128xbf16>, #fp8 from 0>
  return
}

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
func.func @decoded_type(%packed: !mla_tile.packed<tensor<16x128xbf16>, #fp8 from 0>) {
  // expected-error @below {{'mla_tile.decode' op failed to verify that result is the packed tile}}
  %keys = "mla_tile.decode"(%packed)
      : (!mla_tile.packed<tensor<16x128xbf16>, #fp8 from 0>) -> tensor<16x128xf16>
  return
}

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
func.func @unknown_width(%cache: memref<?x?xi8>, %n: i32, %i: index) {
  // expected-error @below {{'mla_tile.prefetch' op expects rows of 128 bytes}}
  mla_tile.prefetch %cache[%i, %i] from %n count %n along 0 as(#fp8) : memref<?x?xi8>
  return
}

// -----

#fp8 = #mla.format<planes = [128], segments = [<width = 128, type = f8E4M3FN, offset = 0>]>
func.func @along_columns(%cache: memref<?x128xi8>, %n: i32, %i: index) {
  // expected-error @below {{'mla_tile.prefetch' op expects an axis below 1, but found 1}}
  mla_tile.prefetch %cache[%i, %i] from %n count %n along 1 as(#fp8) : memref<?x128xi8>
  return
}

// -----

#fp4 = #mla.format<planes = [32], segments = [
  <width = 64, type = f4E2M1FN, offset = 0, scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true>>]>
func.func @no_scales(%cache: memref<?x32xi8>, %rows: tensor<16xi32>, %i: index) {
  // expected-error @below {{'mla_tile.fetch' op expects 'scales'}}
  %packed = mla_tile.fetch %cache[%i, %i] rows %rows along 0
      : memref<?x32xi8>, tensor<16xi32> -> <tensor<16x64xbf16>, #fp4 from 0>
  return
}

// -----

#fp4 = #mla.format<planes = [32], segments = [
  <width = 64, type = f4E2M1FN, offset = 0, scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true>>]>
func.func @scales_rank(%cache: memref<?x32xi8>, %scales: memref<?xi8>, %rows: tensor<16xi32>,
    %i: index) {
  // expected-error @below {{'mla_tile.fetch' op expects 'scales', of the tensor's rank}}
  %packed = mla_tile.fetch %cache[%i, %i] rows %rows along 0 scales(%scales : memref<?xi8>)
      : memref<?x32xi8>, tensor<16xi32> -> <tensor<16x64xbf16>, #fp4 from 0>
  return
}

// -----

#first = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
#second = #mla.format<planes = [32], segments = [<width = 64, type = f4E2M1FN, offset = 0>]>
func.func @no_choice(%cache: memref<?x?xi8>, %rows: tensor<64xi32>, %zero: index) {
  // expected-error @below {{'mla_tile.fetch' op expects a 'choice' if and only if its result has several formats}}
  %packed = mla_tile.fetch %cache[%zero, %zero] rows %rows along 0
      : memref<?x?xi8>, tensor<64xi32> -> <tensor<64x64xbf16>, #first or #second from 0>
  return
}

// -----

#first = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
#second = #mla.format<planes = [32], segments = [<width = 64, type = f4E2M1FN, offset = 0>]>
func.func @choice_of_floats(%cache: memref<?x?xf16>, %rows: tensor<64xi32>, %zero: index, %choice: i32) {
  // expected-error @below {{'mla_tile.fetch' op expects a tensor of i8 for a 'choice'}}
  %packed = mla_tile.fetch %cache[%zero, %zero] rows %rows along 0 choice(%choice)
      : memref<?x?xf16>, tensor<64xi32> -> <tensor<64x64xbf16>, #first or #second from 0>
  return
}
