// Rows of FP4, whose scales are in a second buffer. docs/formats.md describes the
// syntax.

#mxfp4 = {any_width, format = #mla.format<planes = [288], segments = [
  <width = 576, type = f4E2M1FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true, rule = exponent>>]>}

#nvfp4 = {any_width, format = #mla.format<planes = [288], segments = [
  <width = 576, type = f4E2M1FN, offset = 0,
   scale = <type = f8E4M3FN, group = 16, offset = 0, apart = true>>]>}

// The same two, with the scales in the order that Blackwell's block-scaled MMA reads.
#mxfp4_interleaved = {any_width, format = #mla.format<planes = [64], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 0, apart = true, interleaved = true,
            rule = exponent>>]>}

#nvfp4_interleaved = {any_width, format = #mla.format<planes = [64], segments = [
  <width = 128, type = f4E2M1FN, offset = 0,
   scale = <type = f8E4M3FN, group = 16, offset = 0, apart = true, interleaved = true>>]>}
