// RUN: mla-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{expects 'heads' to be a power of two up to 256, but found 48}}
#attribute = #mla_tile.schedule<heads = 48, tokens = 16>

// -----

// expected-error @below {{expects 'tokens' to be a power of two up to 256, but found 512}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 512>

// -----

// expected-error @below {{expects the schedule to have 'heads' and 'tokens'}}
#variant = #mla_tile.variant<"p", #mla_tile.schedule<heads = 16>>

// -----

// expected-error @below {{duplicate or unknown struct parameter name: unrol}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, unrol = [a, b]>

// -----

// expected-error @below {{expects 'resident' to be from 1 to 64, but found 0}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, resident = 0>

// -----

// expected-error @below {{expects 'cluster' to be a power of two up to 8, but found 3}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, cluster = 3, share = [gather]>

// -----

// expected-error @below {{expects 'cluster' to be a power of two up to 8, but found 16}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, cluster = 16, share = [gather]>

// -----

// expected-error @below {{expects both a 'cluster' of several blocks and stages for it to 'share', or neither}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, cluster = 2>

// -----

// expected-error @below {{expects both a 'cluster' of several blocks and stages for it to 'share', or neither}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, share = [gather]>

// -----

// expected-error @below {{expects 'partials' to be f32, f16 or bf16, but found 'f64'}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, partials = f64>

// -----

// expected-error @below {{expects at most 8 parts, and as many copies}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, unroll = [a, b, c, d, e, f, g, h, i]>

// -----

// expected-error @below {{expects each part and copy to have its own one-word name, but found 'b'}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, split = [a, b], unroll = [b, c]>

// -----

// expected-error @below {{expects each part and copy to have its own one-word name, but found 'a.b'}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, split = [a.b]>

// -----

// expected-error @below {{expects each part and copy to have its own one-word name, but found ''}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, unroll = [""]>

// -----

#role = #mla_tile.role<"all", warps = 4, steps = [score]>
// expected-error @below {{has two roles named 'all'}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, roles = [#role, #role]>

// -----

// expected-error @below {{expects 'warps' to be a power of two up to 32, but found 3}}
#attribute = #mla_tile.role<"all", warps = 3, steps = [score]>

// -----

// expected-error @+2 {{expects 'lead' to be from 0 to 8, but found 9}}
// expected-error @+1 {{failed to parse Tile_RoleAttr parameter 'steps'}}
#attribute = #mla_tile.role<"all", warps = 4, steps = [score lead 9]>

// -----

// expected-error @+2 {{expects 'lead' to be from 0 to 8, but found -1}}
// expected-error @+1 {{failed to parse Tile_RoleAttr parameter 'steps'}}
#attribute = #mla_tile.role<"all", warps = 4, steps = [score lead -1]>

// -----

// expected-error @+2 {{expects 'depth' to be from 1 to 16, but found 0}}
// expected-error @+1 {{failed to parse Tile_RoleAttr parameter 'steps'}}
#attribute = #mla_tile.role<"all", warps = 4, steps = [gather depth 0]>

// -----

// expected-error @+2 {{expects an 'await' step to have only a lead}}
// expected-error @+1 {{failed to parse Tile_RoleAttr parameter 'steps'}}
#attribute = #mla_tile.role<"all", warps = 4, steps = [await score depth 2]>

// -----

// expected-error @+2 {{expected 'registers'}}
// expected-error @+1 {{failed to parse Tile_RoleAttr parameter 'steps'}}
#attribute = #mla_tile.role<"all", warps = 4, steps = [gather in shared]>

// -----

// expected-error @+2 {{expected '['}}
// expected-error @+1 {{failed to parse Tile_RoleAttr parameter 'steps'}}
#attribute = #mla_tile.role<"all", warps = 4, steps = [score to mask]>

// -----

// expected-error @+2 {{expected valid keyword or string}}
// expected-error @+1 {{failed to parse Tile_RoleAttr parameter 'steps'}}
#attribute = #mla_tile.role<"all", warps = 4, steps = [await]>

// -----

// expected-error @below {{expected ','}}
#attribute = #mla_tile.variant<"few", max_heads = 8>

// -----

// expected-error @below {{expects 'splits' to be from 1 to 256, but found 0}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, splits = 0>

// -----

// expected-error @below {{expects 'slack' to be from 1 to 4, but found 8}}
#attribute = #mla_tile.schedule<heads = 16, tokens = 16, slack = 8>

// -----

// expected-error @+2 {{expected 'registers' or 'boxes'}}
// expected-error @+1 {{failed to parse Tile_RoleAttr parameter 'steps'}}
#attribute = #mla_tile.role<"all", warps = 4, steps = [gather in crates]>

// -----

// expected-error @below {{expects a role to have a step}}
#attribute = #mla_tile.role<"idle", warps = 4, steps = []>
