// The KV caches of DeepSeek's models. docs/formats.md describes the syntax. Where
// several have one size, mlac.compat assumes the first, as FlashMLA does.

// DeepSeek V3.2, 656 bytes. Scales are rounded up to powers of two.
#deepseek_v32 = #mla.format<planes = [656], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 512, floor = 1.0e-4, power_of_two = true>>,
  <width = 64, type = bf16, offset = 528>]>

#deepseek_v32_unrounded = #mla.format<planes = [656], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 512, floor = 1.0e-4>>,
  <width = 64, type = bf16, offset = 528>]>

// DeepSeek V4, 584 bytes. The scales and a pad byte are at the end of the page.
#deepseek_v4 = #mla.format<planes = [576, 8], segments = [
  <width = 448, type = f8E4M3FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 64, offset = 576, floor = 1.0e-4>>,
  <width = 64, type = bf16, offset = 448>]>

// DeepSeek V4.1, 528 bytes. The floor is 1e-4 / 448.
#deepseek_v41 = #mla.format<planes = [528], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 512, floor = 2.2321428e-7>>]>

// Its compressed cache, 288 bytes. The floor is 2^-9.
#deepseek_v41_fp4 = #mla.format<planes = [288], segments = [
  <width = 512, type = f4E2M1FN, offset = 0,
   scale = <type = f8E4M3FN, group = 16, offset = 256, floor = 1.953125e-3>>]>

// The same two, with the scales at the end of the page.
#deepseek_v41_planar = #mla.format<planes = [512, 16], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f8E8M0FNU, group = 32, offset = 512, floor = 2.2321428e-7>>]>

#deepseek_v41_fp4_planar = #mla.format<planes = [256, 32], segments = [
  <width = 512, type = f4E2M1FN, offset = 0,
   scale = <type = f8E4M3FN, group = 16, offset = 256, floor = 1.953125e-3>>]>

// V3.2's rows with no RoPE part, 528 bytes.
#deepseek_v32_nope = #mla.format<planes = [528], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 512, floor = 1.0e-4, power_of_two = true>>]>

// The same in V3.2's 656 bytes, as vLLM keeps them. The RoPE part is never read or
// written. It must be named, since V3.2's own rows have that size.
#deepseek_v32_zero_rope = {max_inferred_width = 0, format = #mla.format<planes = [656], segments = [
  <width = 512, type = f8E4M3FN, offset = 0,
   scale = <type = f32, group = 128, offset = 512, floor = 1.0e-4, power_of_two = true>>]>}
