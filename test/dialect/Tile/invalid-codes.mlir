// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @too_many_codes(%q: tensor<16x64xbf16>) {
  // expected-error @below {{'mla_tile.encode' op expects a code for each element}}
  %codes = mla_tile.encode %q : tensor<16x64xbf16> -> tensor<16x64xi8>
  return
}

// -----

func.func @odd_groups(%q: tensor<16x192xbf16>) {
  // expected-error @below {{'mla_tile.encode' op expects a scale for each row, or for each power of two}}
  %codes, %scales = mla_tile.encode %q : tensor<16x192xbf16> -> tensor<16x192xf8E4M3FN>, tensor<16x2xf8E8M0FNU>
  return
}

// -----

func.func @other_groups(%codes: tensor<32x32xi8>, %scales: tensor<32x4xf8E8M0FNU>) {
  // expected-error @below {{'mla_tile.transcode' op expects MXFP4}}
  %values, %blocks = mla_tile.transcode %codes, %scales : tensor<32x32xi8>, tensor<32x4xf8E8M0FNU>
      -> tensor<32x64xf8E4M3FN>, tensor<1x2xf8E8M0FNU>
  return
}

// -----

func.func @too_wide(%codes: tensor<32x32xi8>, %scales: tensor<32x2xf8E8M0FNU>) {
  // expected-error @below {{'mla_tile.transcode' op expects whole blocks of 32x32 of the codes' first columns}}
  %values, %blocks = mla_tile.transcode %codes, %scales : tensor<32x32xi8>, tensor<32x2xf8E8M0FNU>
      -> tensor<32x128xf8E4M3FN>, tensor<1x4xf8E8M0FNU>
  return
}

// -----

#fp8 = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>
func.func @no_scales(%cache: memref<?x64xi8>, %rows: tensor<64xi32>, %zero: index) {
  // expected-error @below {{'mla_tile.gather_scales' op expects a format of FP4 alone}}
  %tile = mla_tile.gather_scales %cache[%zero, %zero] rows %rows along 0 as(#fp8)
      : memref<?x64xi8>, tensor<64xi32> -> tensor<64x2xf8E8M0FNU>
  return
}
