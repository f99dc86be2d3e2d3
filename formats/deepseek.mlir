// The KV caches of DeepSeek's models. Each row is FP8 with scales, and then 64
// bf16 elements for RoPE. docs/formats.md describes the syntax.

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
