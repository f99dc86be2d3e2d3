// RUN: mla-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{'mla_tile.preset' op has the unknown condition "max_head"}}
mla_tile.preset "few" needs [] {max_head = 8} = <heads = 8, tokens = 32>

// -----

func.func @value_type(%fits: i1, %size: i32) {
  // expected-error @below {{'mla_tile.require' op operand #1 must be variadic of index}}
  "mla_tile.require"(%fits, %size) <{message = "{0}"}> : (i1, i32) -> ()
  return
}

// -----

func.func @size_count(%size: index) {
  // expected-error @below {{'mla_tile.output' op expects 2 sizes, but found 1}}
  %lse = mla_tile.output [%size] : memref<?x?xf32>
  return
}

// -----

func.func @count_type() {
  // expected-error @below {{'mla_tile.processors' op result #0 must be index}}
  %count = "mla_tile.processors"() : () -> i32
  return
}

// -----

func.func @no_kernel(%blocks: index) {
  // expected-error @below {{'mla_tile.launch' op names no kernel: @missing}}
  mla_tile.launch @missing blocks(%blocks) ()
  return
}

// -----

func.func @argument_types(%blocks: index, %x: i32) {
  // expected-error @below {{'mla_tile.launch' op passes ('i32'), but the kernel takes ('f32')}}
  mla_tile.launch @kernel blocks(%blocks) (%x) : i32
  return
}
mla_tile.kernel @kernel(%x: f32) {
  mla_tile.yield
}

// -----

func.func @workspace_sizes(%size: index) {
  // expected-error @below {{'mla_tile.workspace' op expects 2 sizes, but found 1}}
  %partial = mla_tile.workspace [%size] : memref<?x?xf32>
  return
}

// -----

func.func @workspace_strides(%size: index) {
  // expected-error @below {{'mla_tile.workspace' op expects a row-major tensor of numbers}}
  %partial = mla_tile.workspace [%size] : memref<?xf32, strided<[2]>>
  return
}

// -----

func.func @workspace_elements(%size: index) {
  // expected-error @below {{'mla_tile.workspace' op expects a row-major tensor of numbers}}
  %partial = mla_tile.workspace [%size] : memref<?xindex>
  return
}

// -----

// expected-error @below {{'mla_tile.preset' op expects the schedule to have 'heads' and 'tokens'}}
mla_tile.preset "p" needs [] = <heads = 16>

// -----

// expected-error @below {{'mla_tile.preset' op expects the schedule to have 'heads' and 'tokens'}}
mla_tile.preset "p" needs [] each {heads = [8, 16]} = <queries = 2>

// -----

// expected-error @below {{'mla_tile.preset' op expects 'each' to have a list}}
mla_tile.preset "p" needs [] each {} = <heads = 16, tokens = 32>

// -----

// expected-error @below {{'mla_tile.preset' op expects 'each' to have lists of one length}}
mla_tile.preset "p" needs [] each {heads = [8, 16], max_heads = [8]} = <tokens = 32>

// -----

// expected-error @below {{'mla_tile.preset' op expects 'each' to have lists of one length}}
mla_tile.preset "p" needs [] each {max_heads = 8} = <heads = 16, tokens = 32>

// -----

// expected-error @below {{'mla_tile.preset' op expects numbers in "max_heads", but found "many"}}
mla_tile.preset "p" needs [] each {max_heads = ["many"]} = <heads = 16, tokens = 32>

// -----

// expected-error @below {{'mla_tile.preset' op cannot have a list of "resident"}}
mla_tile.preset "p" needs [] each {resident = [1, 2]} = <heads = 16, tokens = 32>

// -----

// expected-error @below {{'mla_tile.preset' op has both a list of "heads" and a single one}}
mla_tile.preset "p" needs [] each {heads = [8]} = <heads = 16, tokens = 32>

// -----

// expected-error @below {{'mla_tile.preset' op has both a list of "max_heads" and a single one}}
mla_tile.preset "p" needs [] {max_heads = 8} each {max_heads = [8]} = <heads = 16, tokens = 32>

// -----

// expected-error @below {{'mla_tile.preset' op has the unknown condition "max_haeds"}}
mla_tile.preset "p" needs [] each {max_haeds = [8]} = <heads = 16, tokens = 32>

// -----

// expected-error @below {{'mla_tile.preset' op expects 'heads' to be a power of two}}
mla_tile.preset "p" needs [] each {heads = [8, 12]} = <tokens = 32>
