// The key caches of DeepSeek's indexer. A page holds the codes of all its rows, and
// then their scales. docs/formats.md describes the syntax.

// One f32 scale for the whole row: 132 bytes at a width of 128.
#indexer_fp8 = {any_width, max_inferred_width = 256,
  format = #mla.format<planes = [128, 4], segments = [
    <width = 128, type = f8E4M3FN, offset = 0,
     scale = <type = f32, group = 128, offset = 128, rule = product, floor = 1.0e-4>>]>}

#indexer_fp8_pow2 = {any_width, max_inferred_width = 256,
  format = #mla.format<planes = [128, 4], segments = [
    <width = 128, type = f8E4M3FN, offset = 0,
     scale = <type = f32, group = 128, offset = 128, rule = product, floor = 1.0e-4,
              power_of_two = true>>]>}

// MXFP4: 68 bytes at a width of 128.
#indexer_mxfp4 = {any_width, max_inferred_width = 256,
  format = #mla.format<planes = [64, 4], segments = [
    <width = 128, type = f4E2M1FN, offset = 0,
     scale = <type = f8E8M0FNU, group = 32, offset = 64, rule = exponent>>]>}

// DeepGEMM pads the two scales of a narrower row to four bytes.
#indexer_mxfp4_padded = #mla.format<planes = [32, 4], segments = [
  <width = 64, type = f4E2M1FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 32, rule = exponent>>]>

// AITER's order of the FP8 keys. It has the size of the usual one, so must be named.
#indexer_fp8_preshuffled = {any_width, max_inferred_width = 0,
  format = #mla.format<planes = [128, 4], segments = [
    <width = 128, type = f8E4M3FN, offset = 0, shuffled = true,
     scale = <type = f32, group = 128, offset = 128, rule = product, floor = 1.0e-4>>]>}
