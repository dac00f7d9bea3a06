// RUN: teal-opt --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK: error: loop.for: expected a positive step
func.func @f(%n: index) {
  loop.for "i" %i = %n to %n step 0 {
  }
  func.return
}

// -----

// CHECK: error: loop.for: a loop over a space has the step 1
func.func @f(%n: index, %s: !sparse_tensor.space) {
  loop.for "i" %i = %n to %n step 2 in %s {
  }
  func.return
}

// -----

// CHECK: error: loop.for: expected a positive number for unroll
func.func @f(%n: index) {
  loop.for "i" %i = %n to %n attributes {unroll = 0} {
  }
  func.return
}

// -----

// CHECK: error: loop.buffer: expected 2 extents
func.func @f(%a: f64, %n: index) {
  %0 = loop.buffer "y" %out[%n] = %a : tensor<?x?xf64> {
  }
  func.return
}

// -----

// CHECK: error: loop.update: expected one of the kinds assign, add
func.func @f(%a: f64, %n: index, %m: memref<?xf64>) {
  loop.update div %m[%n], %a
  func.return
}

// -----

// CHECK: error: loop.update: expected 1 subscripts
func.func @f(%a: f64, %m: memref<?xf64>) {
  loop.update add %m[], %a
  func.return
}

// -----

// CHECK: error: loop.update: expected a value of type f64
func.func @f(%k: i32, %n: index, %m: memref<?xf64>) {
  loop.update add %m[%n], %k
  func.return
}

// -----

// CHECK: error: loop.read: expected 1 subscripts
func.func @f(%a: f64, %ok: i1, %m: memref<?xf64>) {
  %0 = loop.read %m[] if %ok else %a
  func.return
}

// -----

// CHECK: error: loop.read: expected f64
func.func @f(%k: i32, %n: index, %ok: i1, %m: memref<?xf64>) {
  %0 = loop.read %m[%n] if %ok else %k
  func.return
}

// -----

// CHECK: error: loop.check: expected to stand outside all loops
func.func @f(%n: index, %ok: i1) {
  loop.for "i" %i = %n to %n {
    loop.check %ok else 1
  }
  func.return
}

// -----

// CHECK: error: loop.allocate: expected to stand outside all loops
func.func @f(%n: index) {
  loop.parallel %worker < %n, %chunk < %n {
    %0 = loop.allocate [%n] : memref<?xf64>
  }
  func.return
}

// -----

// CHECK: error: loop.allocate: expected an extent for each dimension
func.func @f(%n: index) {
  %0 = loop.allocate [%n] : memref<?x?xf64>
  func.return
}

// -----

// CHECK: error: loop.for: expected a
func.func @f(%n: index) {
  loop.for "i" %i = %n to %n attributes {unroll} {
  }
  func.return
}

// -----

// CHECK: error: loop.for: unknown mark vectorise; did you mean vectorize?
func.func @f(%n: index) {
  loop.for "i" %i = %n to %n attributes {vectorise = 8} {
  }
  func.return
}

// -----

// CHECK: error: loop.for: the mark overwritten belongs on loop.buffer
func.func @f(%n: index) {
  loop.for "i" %i = %n to %n attributes {overwritten} {
  }
  func.return
}
