// RUN: teal-opt %s | filecheck %s
// RUN: teal-opt %s | teal-opt | filecheck %s
// Every op prints as it is written, and what is printed parses back.

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

func.func @reading(%A: tensor<?x?xf64, #csr>, %i: index, %j: index, %n: index) {
  // CHECK: %row = sparse_tensor.locate %A[%i]
  %row = sparse_tensor.locate %A[%i]
  // CHECK: %entry = sparse_tensor.locate %row[%j] checked
  %entry = sparse_tensor.locate %row[%j] checked
  // CHECK: %stored = sparse_tensor.stored %entry
  %stored = sparse_tensor.stored %entry
  // CHECK: %a = sparse_tensor.value %entry : f64
  %a = sparse_tensor.value %entry : f64
  // CHECK: %columns = sparse_tensor.fiber %row scale 2 offset %j
  %columns = sparse_tensor.fiber %row scale 2 offset %j
  // CHECK: %above = sparse_tensor.window %i to %n
  %above = sparse_tensor.window %i to %n
  // CHECK: %either = sparse_tensor.union %columns, %above
  %either = sparse_tensor.union %columns, %above
  // CHECK: %both = sparse_tensor.intersect %columns, %above
  %both = sparse_tensor.intersect %columns, %above
  // CHECK: %first = sparse_tensor.split %A at %i of %n
  %first = sparse_tensor.split %A at %i of %n
  // CHECK: %count = sparse_tensor.length %row
  %count = sparse_tensor.length %row
  // CHECK: %at = sparse_tensor.offset %row
  %at = sparse_tensor.offset %row
  func.return
}

func.func @building(%A: tensor<?x?xf64, #csr>, %a: f64, %i: index, %j: index, %n: index) {
  // CHECK: %positions = sparse_tensor.array %A[0]
  %positions = sparse_tensor.array %A[0]
  // CHECK: %coordinates = sparse_tensor.array %A[1]
  %coordinates = sparse_tensor.array %A[1]
  // CHECK: %values = sparse_tensor.array %A[2]
  %values = sparse_tensor.array %A[2]
  // CHECK: %B = sparse_tensor.pack [%n, %n] (%positions, %coordinates, %values) : tensor<?x?xf64, #csr>
  %B = sparse_tensor.pack [%n, %n] (%positions, %coordinates, %values) : tensor<?x?xf64, #csr>
  // CHECK: %C = sparse_tensor.build add %entries[%n, %n] unsorted 1 : tensor<?x?xf64, #csr> {
  %C = sparse_tensor.build add %entries[%n, %n] unsorted 1 : tensor<?x?xf64, #csr> {
    // CHECK: sparse_tensor.append %entries[%i, %j], %a
    sparse_tensor.append %entries[%i, %j], %a
    // CHECK: sparse_tensor.workspace %fiber for %entries[%i] depth 2 {
    sparse_tensor.workspace %fiber for %entries[%i] depth 2 {
      // CHECK: sparse_tensor.append %fiber[%j], %a
      sparse_tensor.append %fiber[%j], %a
    }
  }
  func.return
}
