// RUN: mla-opt --split-input-file --verify-diagnostics %s

// expected-error @below {{has the unknown attribute "mla.nmae"}}
func.func private @misspelt(f32 {mla.nmae = "scale"})

// -----

// expected-error @below {{expects "mla.name" to be a string of letters, digits and '_.$-', but found ""}}
func.func private @empty(f32 {mla.name = ""})

// -----

// expected-error @below {{expects "mla.name" to be a string of letters, digits and '_.$-', but found "a b"}}
func.func private @space(f32 {mla.name = "a b"})

// -----

// expected-error @below {{expects "mla.name" to be a string of letters, digits and '_.$-', but found 1}}
func.func private @number() -> (f32 {mla.name = 1})
