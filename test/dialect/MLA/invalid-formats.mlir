// RUN: mla-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{expects scales of f32, f8E8M0FNU or f8E4M3FN, but found 'f16'}}
#attr = #mla.scale<type = f16, group = 64, offset = 0>

// -----

// expected-error @below {{expects a group that is a multiple of 16, but found 8}}
#attr = #mla.scale<type = f32, group = 8, offset = 0>

// -----

// expected-error @below {{expects a group of 16, 32, a multiple of 64 or the whole segment, but found 96}}
#attr = #mla.segment<width = 192, type = f8E4M3FN, offset = 0, scale = <type = f32, group = 96, offset = 192>>

// -----

// expected-error @below {{expects an offset that is a multiple of 4 from 0 to 65536, but found 2}}
#attr = #mla.scale<type = f32, group = 64, offset = 2>

// -----

// expected-error @below {{expects a 'floor' that is a finite f32, not negative}}
#attr = #mla.scale<type = f32, group = 64, offset = 0, floor = -1.0>

// -----

// expected-error @below {{expects a 'floor' that is a finite f32, not negative}}
#attr = #mla.scale<type = f32, group = 64, offset = 0, floor = 1.0e300>

// -----

// expected-error @below {{and none with the rule 'exponent'}}
#attr = #mla.scale<type = f32, group = 64, offset = 0, rule = exponent, floor = 1.0>

// -----

// expected-error @below {{expects a segment of bf16, f16, f8E4M3FN, f8E4M3FNUZ or f4E2M1FN, but found 'f32'}}
#attr = #mla.segment<width = 64, type = f32, offset = 0>

// -----

// expected-error @below {{expects a segment's width to be a multiple of 16 up to 1088, but found 24}}
#attr = #mla.segment<width = 24, type = f16, offset = 0>

// -----

// expected-error @below {{expects an offset that is a multiple of 16 from 0 to 65536, but found -16}}
#attr = #mla.segment<width = 64, type = f16, offset = -16>

// -----

// expected-error @below {{expects whole groups of 128, but found a width of 64}}
#attr = #mla.segment<width = 64, type = f16, offset = 0, scale = <type = f32, group = 128, offset = 128>>

// -----

// expected-error @below {{expects planes of 1 to 65536 bytes, but found 0}}
#attr = #mla.format<planes = [64, 0], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>

// -----

// expected-error @below {{has bytes 48 to 111 overlap another part of the row}}
#attr = #mla.format<planes = [128], segments = [<width = 64, type = f8E4M3FN, offset = 0>,
    <width = 64, type = f8E4M3FN, offset = 48>]>

// -----

// expected-error @below {{has bytes 0 to 63 outside any one plane}}
#attr = #mla.format<planes = [32, 32], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>

// -----

// expected-error @below {{has bytes 64 to 127 outside any one plane}}
#attr = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 64>]>

// -----

// expected-error @below {{has bytes 0 to 63 in a plane whose start and size are not multiples of 16}}
#attr = #mla.format<planes = [68], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>

// -----

// expected-error @below {{expects 'interleaved' scales to be bytes, 'apart', and at offset 0}}
#attr = #mla.scale<type = f8E8M0FNU, group = 32, offset = 64, interleaved = true>

// -----

// expected-error @below {{expects a segment of a multiple of 16 bytes, but found 48 elements}}
#attr = #mla.segment<width = 48, type = f4E2M1FN, offset = 0>

// -----

// expected-error @below {{expects a segment whose width is no multiple of 64 to be the last, and in the first plane}}
#attr = #mla.format<planes = [192], segments = [
  <width = 32, type = f16, offset = 0>, <width = 64, type = f16, offset = 64>]>

// -----

// expected-error @below {{expects a 'shuffled' segment to be the only one, and to fill the first of several planes}}
#attr = #mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0, shuffled = true>]>
