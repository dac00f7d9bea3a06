// RUN: teal-opt -p sparse-assemble %s | filecheck %s

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

// Loops that follow the levels append entries as they come, where the mask holds.
// CHECK-LABEL: func.func @in_order
// CHECK:       sparse_tensor.build assign %out[%n, %n] unsorted 0
// CHECK:         scf.if %mask
// CHECK-NEXT:      sparse_tensor.append %out[%i, %j], %a
func.func @in_order(%a: f64, %mask: i1, %n: index) -> tensor<?x?xf64, #csr> {
  %c0 = arith.constant 0 : index
  %zero = teal.constant 0.0 : f64
  %C = loop.buffer "C" %out[%n, %n] = %zero : tensor<?x?xf64, #csr> {
    loop.for "i" %i = %c0 to %n {
      loop.for "j" %j = %c0 to %n {
        loop.update assign %out[%i, %j], %a if %mask
      }
    }
  }
  func.return %C : tensor<?x?xf64, #csr>
}

// When columns come first, the entries must be sorted by row. Within a row they are in order already.
// CHECK-LABEL: func.func @transposed
// CHECK:       sparse_tensor.build assign %out[%n, %n] unsorted 1
func.func @transposed(%a: f64, %mask: i1, %n: index) -> tensor<?x?xf64, #csr> {
  %c0 = arith.constant 0 : index
  %zero = teal.constant 0.0 : f64
  %C = loop.buffer "C" %out[%n, %n] = %zero : tensor<?x?xf64, #csr> {
    loop.for "j" %j = %c0 to %n {
      loop.for "i" %i = %c0 to %n {
        loop.update assign %out[%i, %j], %a if %mask
      }
    }
  }
  func.return %C : tensor<?x?xf64, #csr>
}

// When only the last level is out of order, each row gathers in the workspace that the schedule names.
// CHECK-LABEL: func.func @by_rows
// CHECK:       sparse_tensor.build add %out[%n, %n] unsorted 0
// CHECK-NEXT:    loop.for "i"
// CHECK-NEXT:      sparse_tensor.workspace %[[ROW:\w+]] for %out[%i] depth 2
// CHECK-NEXT:        loop.for "k"
// CHECK:               sparse_tensor.append %[[ROW]][%j], %a
func.func @by_rows(%a: f64, %mask: i1, %n: index) -> tensor<?x?xf64, #csr> {
  %c0 = arith.constant 0 : index
  %zero = teal.constant 0.0 : f64
  %C = loop.buffer "C" %out[%n, %n] = %zero : tensor<?x?xf64, #csr> attributes {workspace = 2} {
    loop.for "i" %i = %c0 to %n {
      loop.for "k" %k = %c0 to %n attributes {reduction} {
        loop.for "j" %j = %c0 to %n {
          loop.update add %out[%i, %j], %a if %mask
        }
      }
    }
  }
  func.return %C : tensor<?x?xf64, #csr>
}

// Without a workspace, the same loops need a sort by both levels.
// CHECK-LABEL: func.func @sorted
// CHECK:       sparse_tensor.build add %out[%n, %n] unsorted 2
// CHECK-NOT:   sparse_tensor.workspace
func.func @sorted(%a: f64, %mask: i1, %n: index) -> tensor<?x?xf64, #csr> {
  %c0 = arith.constant 0 : index
  %zero = teal.constant 0.0 : f64
  %C = loop.buffer "C" %out[%n, %n] = %zero : tensor<?x?xf64, #csr> {
    loop.for "i" %i = %c0 to %n {
      loop.for "k" %k = %c0 to %n attributes {reduction} {
        loop.for "j" %j = %c0 to %n {
          loop.update add %out[%i, %j], %a if %mask
        }
      }
    }
  }
  func.return %C : tensor<?x?xf64, #csr>
}

// A target that starts as another tensor keeps that one's index arrays, and searches them for each entry.
// CHECK-LABEL: func.func @again
// CHECK:       %[[ROW:.*]] = sparse_tensor.locate %K[%i]
// CHECK-NEXT:  %[[ENTRY:.*]] = sparse_tensor.locate %[[ROW]][%j]
// CHECK-NEXT:  %[[FOUND:.*]] = sparse_tensor.stored %[[ENTRY]]
// CHECK:       scf.if %[[FOUND]]
// CHECK-NOT:   sparse_tensor.append
// CHECK:       sparse_tensor.pack
func.func @again(%K: tensor<?x?xf64, #csr>, %a: f64, %j: index, %n: index) -> tensor<?x?xf64, #csr> {
  %c0 = arith.constant 0 : index
  %C = loop.buffer "C" %out[%n, %n] = %K : tensor<?x?xf64, #csr> {
    loop.for "i" %i = %c0 to %n {
      loop.update add %out[%i, %j], %a
    }
  }
  func.return %C : tensor<?x?xf64, #csr>
}
