// Rows of FP8. docs/formats.md describes the syntax.

// No scales, except one `tensor_scale` if the kernel takes it.
#fp8 = {any_width, format = #mla.format<planes = [576], segments = [
  <width = 576, type = f8E4M3FN, offset = 0>]>}

// Activations, with an f32 scale for each group in a second buffer.
#fp8_by_$group = {any_width, format = #mla.format<planes = [512], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 0, apart = true, rule = product, floor = 1.0e-4>>]>}

#fp8_by_$group_pow2 = {any_width, format = #mla.format<planes = [512], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 0, apart = true, rule = product, floor = 1.0e-4,
            power_of_two = true>>]>}
