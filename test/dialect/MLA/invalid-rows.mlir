// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @count(%n: index, %x: tensor<?x64xf32>) {
  // expected-error @below {{'mla.map_rows' op has 1 results, but yields 2}}
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    mla.yield %row, %row : tensor<64xf32>, tensor<64xf32>
  }
  return
}

// -----

func.func @result(%n: index, %x: tensor<?x64xf32>) {
  // expected-error @below {{'mla.map_rows' op yields 'tensor<64xf32>' for result 0, so expects 1 axes of those, but found 'tensor<?x32xf32>'}}
  %all = mla.map_rows [%n] -> tensor<?x32xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @terminator(%n: index) {
  // expected-error @below {{'mla.map_rows' op expects each region to end in 'mla.yield'}}
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    llvm.unreachable
  }
  return
}

// -----

func.func @given_rows(%x: tensor<?x64xf32>) {
  %three = arith.constant 3 : index
  // expected-error @below {{'mla.map_rows' op has 3 rows on axis 0, but gives 'tensor<4x64xf32>'}}
  %all = mla.map_rows [%three] -> tensor<4x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @read_rows(%n: index, %four: tensor<4x64xf32>) {
  // expected-error @below {{'mla.map_rows' op has 8 rows on axis 0, but reads 'tensor<4x64xf32>'}}
  %all = mla.map_rows [%n] -> tensor<8x64xf32> {
    %row = mla.row %four : tensor<4x64xf32> -> tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @negative_rows(%x: tensor<?x64xf32>) {
  %minus = arith.constant -1 : index
  // expected-error @below {{'mla.map_rows' op expects a size for axis 0, but found -1}}
  %all = mla.map_rows [%minus] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @vector_arithmetic(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'arith.addf' op is not allowed in a row program; compute a vector's elements with 'mla.map'}}
    %twice = arith.addf %row, %row : tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @own_vector(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'tensor.extract' op expects a tensor of the function, but found a row's vector}}
    %element = tensor.extract %row[%n] : tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @outer_vector(%n: index, %whole: tensor<64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    // expected-error @below {{'mla.yield' op takes a tensor of the function; read it with 'mla.row'}}
    mla.yield %whole : tensor<64xf32>
  }
  return
}

// -----

func.func @too_wide(%n: index, %x: tensor<?x64xf32>, %zero: f32) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.map' op expects feature vectors of 1 to 2048 elements, but found 'tensor<4096xf32>'}}
    %mapped = mla.map -> tensor<4096xf32> {
      mla.yield %zero : f32
    }
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @no_features(%n: index, %x: tensor<?x64xf32>, %zero: f32) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.map' op expects feature vectors of 1 to 2048 elements, but found 'tensor<0xf32>'}}
    %mapped = mla.map -> tensor<0xf32> {
      mla.yield %zero : f32
    }
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @keys_outside_step(%n: index, %x: tensor<?x64xf32>, %zero: f32) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.map' op gives a key vector, so must be in a 'step'}}
    %mapped = mla.map -> tensor<?xf32> {
      mla.yield %zero : f32
    }
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @carried_memref(%n: index, %x: tensor<?x64xf32>, %buffer: memref<4xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'scf.for' op expects scalars and vectors, but found 'memref<4xf32>'}}
    %last = scf.for %i = %n to %n step %n iter_args(%own = %buffer) -> memref<4xf32> {
      scf.yield %own : memref<4xf32>
    }
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @own_bound(%n: index, %x: tensor<?x64xf32>, %ints: tensor<?xi32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    %end = mla.row %ints : tensor<?xi32> -> i32
    // expected-error @below {{'scf.for' op expects indices that are the same for all rows}}
    scf.for %i = %end to %end step %end : i32 {
    }
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @own_index(%n: index, %x: tensor<?x64xf32>, %ints: tensor<?xi32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    %own = mla.row %ints : tensor<?xi32> -> i32
    %index = arith.index_cast %own : i32 to index
    // expected-error @below {{'mla.row' op expects indices that are the same for all rows}}
    %other = mla.row %x[%index] along [-1] : tensor<?x64xf32> -> tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @row_outside(%x: tensor<?x64xf32>) {
  // expected-error @below {{'mla.row' op must be in a row program}}
  %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
  return
}

// -----

func.func @along(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    // expected-error @below {{'mla.row' op expects 'along' to list some of the rows' 1 axes, each once, and -1 for each index}}
    %row = mla.row %x along [1] : tensor<?x64xf32> -> tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @missing_index(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    // expected-error @below {{'mla.row' op expects 'along' to list some}}
    %row = mla.row %x along [-1] : tensor<?x64xf32> -> tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @rank(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.row' op expects a tensor of 1 axes, but found 'tensor<?x64xf32>'}}
    %scalar = mla.row %x : tensor<?x64xf32> -> f32
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @width(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.row' op expects rows of 32, but found 'tensor<?x64xf32>'}}
    %half = mla.row %x : tensor<?x64xf32> -> tensor<32xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @decodes_f32(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.row' op decodes only FP8, or i8 with a 'format'}}
    %narrow = mla.row %x : tensor<?x64xf32> -> tensor<64xbf16>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @decodes_words(%n: index, %words: tensor<?x1x64xi32>, %zero: f32) {
  %all = mla.map_rows [%n, %n] -> tensor<?x?xf32> {
    // expected-error @below {{'mla.row' op decodes only FP8, or i8 with a 'format'}}
    %decoded = mla.row %words
        format(#mla.format<planes = [64], segments = [<width = 64, type = f8E4M3FN, offset = 0>]>)
        : tensor<?x1x64xi32> -> tensor<64xbf16>
    mla.yield %zero : f32
  }
  return
}

// -----

func.func @no_row_scale(%n: index, %codes: tensor<?x1x64xf8E4M3FN>) {
  %all = mla.map_rows [%n, %n] -> tensor<?x?xf32> {
    // expected-error @below {{'mla.row' op returns a scale, so expects a format with one f32 for the whole row}}
    %decoded, %scale = mla.row %codes : tensor<?x1x64xf8E4M3FN> -> tensor<64xbf16>, f32
    mla.yield %scale : f32
  }
  return
}

// -----

func.func @key(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.coordinate' op expects to be in an 'mla.map' of key vectors}}
    %key = mla.coordinate key
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @feature(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.coordinate' op expects to be in an 'mla.map' of feature vectors}}
    %feature = mla.coordinate feature
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @head(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.coordinate' op expects to be in an 'mla.online_reduce'}}
    %head = mla.coordinate head
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @map_outside(%zero: f32) {
  // expected-error @below {{'mla.map' op must be in a row program}}
  %mapped = mla.map -> tensor<64xf32> {
    mla.yield %zero : f32
  }
  return
}

// -----

func.func @groups(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.map' op cannot compute 'tensor<192xf32>' from 'tensor<64xf32>'}}
    %mapped = mla.map %row : tensor<64xf32> -> tensor<192xf32> {
    ^bb0(%a: f32):
      mla.yield %a : f32
    }
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @arguments(%n: index, %x: tensor<?x64xf32>, %zero: f32) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.map' op expects its region to take ('f32'), but found ('f16')}}
    %mapped = mla.map %row : tensor<64xf32> -> tensor<64xf32> {
    ^bb0(%a: f16):
      mla.yield %zero : f32
    }
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @element(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.map' op expects its region to yield one 'f16'}}
    %mapped = mla.map %row : tensor<64xf32> -> tensor<64xf16> {
    ^bb0(%a: f32):
      mla.yield %a : f32
    }
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @inside_map(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    %mapped = mla.map -> tensor<64xf32> {
      // expected-error @below {{'mla.reduce' op is not allowed in an 'mla.map', which holds scalar ops}}
      %sum = mla.reduce add %row : tensor<64xf32> -> f32
      mla.yield %sum : f32
    }
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @reduce_outside(%list: tensor<?xf32>) {
  // expected-error @below {{'mla.reduce' op must be in a row program}}
  %sum = mla.reduce add %list : tensor<?xf32> -> f32
  return
}

// -----

func.func @reduce_groups(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.reduce' op expects groups of a power of two of features, but found 'tensor<64xf32>' and 'tensor<3xf32>'}}
    %sums = mla.reduce add %row : tensor<64xf32> -> tensor<3xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @swap_outside(%whole: tensor<64xf32>) {
  // expected-error @below {{'mla.swap_features' op must be in a row program}}
  %swapped = mla.swap_features %whole by 1 : tensor<64xf32>
  return
}

// -----

func.func @swap_far(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.swap_features' op expects a multiple of twice 64 features, but found 'tensor<64xf32>'}}
    %swapped = mla.swap_features %row by 64 : tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @swap_overflow(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.swap_features' op expects a multiple of twice 9223372036854775808 features}}
    %swapped = mla.swap_features %row by 0x8000000000000000 : tensor<64xf32>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @narrow_type(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.narrow' op result #0 must be feature vector of f8E4M3FN type or f8E4M3FNUZ type values}}
    %narrow = mla.narrow %row : tensor<64xf32> -> tensor<64xf16>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @narrow_width(%n: index, %x: tensor<?x64xf32>) {
  %all = mla.map_rows [%n] -> tensor<?x64xf32> {
    %row = mla.row %x : tensor<?x64xf32> -> tensor<64xf32>
    // expected-error @below {{'mla.narrow' op requires the same shape for all operands and results}}
    %narrow = mla.narrow %row : tensor<64xf32> -> tensor<32xf8E4M3FN>
    mla.yield %row : tensor<64xf32>
  }
  return
}

// -----

func.func @narrow_outside(%row: tensor<64xf32>) {
  // expected-error @below {{'mla.narrow' op must be in a row program}}
  %codes = mla.narrow %row : tensor<64xf32> -> tensor<64xf8E4M3FN>
  return
}
