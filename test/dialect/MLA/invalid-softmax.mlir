// RUN: mla-opt --split-input-file --verify-diagnostics %s

func.func @rows(%scores: tensor<16x32xf32>, %max: tensor<8xf32>) {
  // expected-error @below {{'mla.online_softmax' op 'max' has 8 rows, but 'scores' has 16}}
  %results:4 = mla.online_softmax %scores, %max, %max : tensor<16x32xf32>, tensor<8xf32>
  return
}

// -----

func.func @dynamic(%scores: tensor<?x32xf32>, %max: tensor<8xf32>) {
  // expected-error @below {{'mla.online_softmax' op operand #0 must be key vector of 32-bit float values or statically shaped 2D tensor}}
  %results:4 = mla.online_softmax %scores, %max, %max : tensor<?x32xf32>, tensor<8xf32>
  return
}

// -----

func.func @columns(%acc: tensor<16x64xf32>, %alpha: tensor<16xf32>,
    %weights: tensor<16x32xf16>, %values: tensor<32x32xf16>) {
  // expected-error @below {{'mla.accumulate' op expects 'values' to have at least the 64 columns of 'acc'}}
  %next = mla.accumulate %acc scale(%alpha : tensor<16xf32>), %weights, %values
      : tensor<16x64xf32>, tensor<16x32xf16>, tensor<32x32xf16>
  return
}

// -----

func.func @weight_rows(%acc: tensor<16x64xf32>, %alpha: tensor<16xf32>,
    %weights: tensor<8x32xf16>, %values: tensor<32x64xf16>) {
  // expected-error @below {{'mla.accumulate' op 'weights' has 8 rows, but 'acc' has 16}}
  %next = mla.accumulate %acc scale(%alpha : tensor<16xf32>), %weights, %values
      : tensor<16x64xf32>, tensor<8x32xf16>, tensor<32x64xf16>
  return
}

// -----

func.func @keys(%acc: tensor<16x64xf32>, %alpha: tensor<16xf32>,
    %weights: tensor<16x32xf16>, %values: tensor<16x64xf16>) {
  // expected-error @below {{'mla.accumulate' op 'values' has 16 keys, but 'weights' has 32}}
  %next = mla.accumulate %acc scale(%alpha : tensor<16xf32>), %weights, %values
      : tensor<16x64xf32>, tensor<16x32xf16>, tensor<16x64xf16>
  return
}

// -----

func.func @alpha_rows(%acc: tensor<16x64xf32>, %alpha: tensor<8xf32>,
    %weights: tensor<16x32xf16>, %values: tensor<32x64xf16>) {
  // expected-error @below {{'mla.accumulate' op 'alpha' has 8 rows, but 'acc' has 16}}
  %next = mla.accumulate %acc scale(%alpha : tensor<8xf32>), %weights, %values
      : tensor<16x64xf32>, tensor<16x32xf16>, tensor<32x64xf16>
  return
}

// -----

func.func @element_types(%acc: tensor<16x64xf32>, %alpha: tensor<16xf32>,
    %weights: tensor<16x32xf16>, %values: tensor<32x64xbf16>) {
  // expected-error @below {{'mla.accumulate' op expects tiles, with 'values' of FP8 or of the type of 'weights'}}
  %next = mla.accumulate %acc scale(%alpha : tensor<16xf32>), %weights, %values
      : tensor<16x64xf32>, tensor<16x32xf16>, tensor<32x64xbf16>
  return
}

// -----

func.func @peak(%scores: tensor<8x32xf32>, %max: tensor<8xf32>, %peak: tensor<4xf32>) {
  // expected-error @below {{'mla.online_softmax' op expects 'peak' and its result to have the type of 'max'}}
  %results:5 = mla.online_softmax %scores, %max, %max peak(%peak : tensor<4xf32> -> tensor<4xf32>)
      : tensor<8x32xf32>, tensor<8xf32>
  return
}

// -----

func.func @fall(%scores: tensor<8x32xf32>, %max: tensor<8xf32>) {
  // expected-error @below {{'mla.online_softmax' op expects 'peak' and 'rounding' with 'fall'}}
  %results:4 = mla.online_softmax %scores, %max, %max {rounding = f16, fall = 48 : i32}
      : tensor<8x32xf32>, tensor<8xf32>
  return
}
