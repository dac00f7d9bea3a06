// RUN: teal-opt --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK: error: sparse_tensor.locate: expected a sparse tensor
func.func @f(%x: tensor<?xf64>, %n: index) {
  %0 = sparse_tensor.locate %x[%n]
  func.return
}

// -----

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
// CHECK: error: sparse_tensor.fiber: expected a positive scale
func.func @f(%A: tensor<?x?xf64, #csr>, %n: index) {
  %0 = sparse_tensor.fiber %A scale 0 offset %n
  func.return
}

// -----

// CHECK: error: sparse_tensor.union: expected at least one space
func.func @f() {
  %0 = "sparse_tensor.union"() : () -> !sparse_tensor.space
  func.return
}

// -----

// CHECK: error: sparse_tensor.split: expected a sparse tensor
func.func @f(%x: tensor<?xf64>, %n: index) {
  %0 = sparse_tensor.split %x at %n of %n
  func.return
}

// -----

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
// CHECK: error: the tensor has no such array
func.func @f(%A: tensor<?x?xf64, #csr>) {
  %0 = sparse_tensor.array %A[3]
  func.return
}

// -----

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
// CHECK: error: sparse_tensor.pack: expected the format's arrays
func.func @f(%n: index, %m: memref<?xf64>, %p: memref<?xi32>) {
  %0 = sparse_tensor.pack [%n, %n] (%p, %m) : tensor<?x?xf64, #csr>
  func.return
}

// -----

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
// CHECK: error: sparse_tensor.build: expected a number of levels after `unsorted`
func.func @f(%n: index) {
  %0 = sparse_tensor.build add %out[%n, %n] unsorted 3 : tensor<?x?xf64, #csr> {
  }
  func.return
}

// -----

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
// CHECK: error: sparse_tensor.append: expected the argument of an assemble or a workspace
func.func @f(%A: tensor<?x?xf64, #csr>, %a: f64, %n: index) {
  sparse_tensor.append %A[%n, %n], %a
  func.return
}

// -----

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
// CHECK: error: sparse_tensor.append: expected 2 subscripts
func.func @f(%a: f64, %n: index) {
  %0 = sparse_tensor.build add %out[%n, %n] unsorted 0 : tensor<?x?xf64, #csr> {
    sparse_tensor.append %out[%n], %a
  }
  func.return
}

// -----

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
// CHECK: error: sparse_tensor.append: expected a value of type f64
func.func @f(%k: i32, %n: index) {
  %0 = sparse_tensor.build add %out[%n, %n] unsorted 0 : tensor<?x?xf64, #csr> {
    sparse_tensor.append %out[%n, %n], %k
  }
  func.return
}

// -----

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
// CHECK: error: sparse_tensor.append: a workspace takes one subscript
func.func @f(%a: f64, %n: index) {
  %0 = sparse_tensor.build add %out[%n, %n] unsorted 0 : tensor<?x?xf64, #csr> {
    sparse_tensor.workspace %row for %out[%n] depth 1 {
      sparse_tensor.append %row[%n, %n], %a
    }
  }
  func.return
}

// -----

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
// CHECK: error: sparse_tensor.workspace: expected a subscript for each level but the last
func.func @f(%n: index) {
  %0 = sparse_tensor.build add %out[%n, %n] unsorted 0 : tensor<?x?xf64, #csr> {
    sparse_tensor.workspace %row for %out[] depth 1 {
    }
  }
  func.return
}
