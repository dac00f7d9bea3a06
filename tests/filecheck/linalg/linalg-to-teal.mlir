// RUN: teal-opt -p linalg-to-teal %s | filecheck %s

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

// CHECK-LABEL:   func.func @matvec
// CHECK-COUNT-2: teal.require eq
// CHECK:         teal.compute "z" ("i" %i < {{.*}})
// CHECK-NEXT:      teal.access %arg2[%i]
// CHECK-NEXT:      teal.reduce "add" ("j" %j < {{.*}})
// CHECK-NEXT:        teal.access %arg0[%i, %j]
// CHECK-NEXT:        teal.access %arg1[%j]
func.func @matvec(%A: tensor<?x?xf64, #csr>, %x: tensor<?xf64>, %y: tensor<?xf64>) -> tensor<?xf64> {
  %z = linalg.matvec ins(%A, %x : tensor<?x?xf64, #csr>, tensor<?xf64>) outs(%y : tensor<?xf64>) -> tensor<?xf64>
  func.return %z : tensor<?xf64>
}
