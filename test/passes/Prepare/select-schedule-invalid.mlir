// RUN: mla-opt --mla-select-schedule --split-input-file --verify-diagnostics %s

// expected-error @below {{no enclosing module has a 'mla_tile.target' attribute}}
module {}

// -----

// expected-error @below {{unknown target 'sm_1'; the targets are cpu, sm_80}}
module attributes {mla_tile.target = "sm_1"} {}

// -----

module attributes {mla_tile.target = "cpu"} {
  func.func @unknown_preset(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
    // expected-error @below {{no preset named 'fast' applies to target 'cpu' with values of width 64; these do: }}
    %out, %lse = mla.attention %q, %view scale(%scale)
        schedule("fast")
        : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
    return
  }
}

// -----

module attributes {mla_tile.target = "cpu"} {
  func.func @not_a_schedule(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
    // expected-error @below {{expects 'schedule' to be a preset's name or a #mla_tile.schedule, but found 3}}
    %out, %lse = mla.attention %q, %view scale(%scale)
        schedule(3)
        : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
    return
  }
}

// -----

module attributes {mla_tile.target = "cpu"} {
  func.func @roles_on_host(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
    // expected-error @below {{target 'cpu' needs a schedule without roles}}
    %out, %lse = mla.attention %q, %view scale(%scale)
        schedule(#mla_tile.schedule<heads = 64, tokens = 64, roles = [
          <"a", warps = 4, steps = [score]>]>)
        : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
    return
  }
}

// -----

module attributes {mla_tile.target = "sm_90a"} {
  func.func @no_roles_on_gpu(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
    // expected-error @below {{target 'sm_90a' needs a schedule with roles}}
    %out, %lse = mla.attention %q, %view scale(%scale)
        schedule(#mla_tile.schedule<heads = 64, tokens = 64>)
        : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
    return
  }
}

// -----

module attributes {mla_tile.target = "gfx942"} {
  func.func @too_many_threads(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
    // expected-error @below {{the roles have 2048 threads, but a block can have 1024}}
    %out, %lse = mla.attention %q, %view scale(%scale)
        schedule(#mla_tile.schedule<heads = 64, tokens = 64, roles = [
          <"a", warps = 32, steps = [score]>]>)
        : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
    return
  }
}

// -----

module attributes {mla_tile.target = "sm_80"} {
  func.func @chip_cannot_trade(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
    // expected-error @below {{role 'a' asks for 72 registers, but on 'sm_80' a block of 384 threads cannot trade registers}}
    %out, %lse = mla.attention %q, %view scale(%scale)
        schedule(#mla_tile.schedule<heads = 64, tokens = 64, roles = [
          <"a", warps = 4, registers = 72, steps = [score]>,
          <"b", warps = 8, steps = [score]>]>)
        : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
    return
  }
}

// -----

module attributes {mla_tile.target = "sm_90a"} {
  func.func @partial_group(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
    // expected-error @below {{only groups of 4 warps can trade registers}}
    %out, %lse = mla.attention %q, %view scale(%scale)
        schedule(#mla_tile.schedule<heads = 64, tokens = 64, roles = [
          <"a", warps = 2, steps = [score]>,
          <"b", warps = 8, registers = 72, steps = [score]>]>)
        : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
    return
  }
}

// -----

module attributes {mla_tile.target = "sm_90a"} {
  func.func @odd_share(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
    // expected-error @below {{role 'a' asks for 70 registers, but that must be a multiple of 8 from 24 to 255}}
    %out, %lse = mla.attention %q, %view scale(%scale)
        schedule(#mla_tile.schedule<heads = 64, tokens = 64, roles = [
          <"a", warps = 4, registers = 70, steps = [score]>,
          <"b", warps = 8, steps = [score]>]>)
        : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
    return
  }
}

// -----

module attributes {mla_tile.target = "sm_90a"} {
  func.func @pool_too_small(%q: tensor<?x?x64xf16>, %view: !mla.kv<64xf16>, %scale: f32) {
    // expected-error @below {{the roles ask for 66560 registers, but the block has 64512}}
    %out, %lse = mla.attention %q, %view scale(%scale)
        schedule(#mla_tile.schedule<heads = 64, tokens = 64, roles = [
          <"a", warps = 4, registers = 72, steps = [score]>,
          <"b", warps = 8, registers = 224, steps = [score]>]>)
        : tensor<?x?x64xf16>, !mla.kv<64xf16> -> tensor<?x?x64xf16>, tensor<?x?xf32>
    return
  }
}
