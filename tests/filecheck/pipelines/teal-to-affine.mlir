// RUN: teal-opt -p 'teal-to-affine{cpu=x86-64-v4}' %s | filecheck %s
// RUN: teal-opt -p 'teal-to-affine{cpu=x86-64-v4}' %s | filecheck %s --check-prefix=SERIAL
// RUN: teal-opt -p 'teal-to-affine{cpu=x86-64-v4 threads=true}' %s | filecheck %s --check-prefix=THREADS
// RUN: teal-opt -p 'teal-to-affine{cpu=x86-64-v4 threads=true}' %s | mlir-opt | filecheck %s --check-prefix=THREADS

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

// Threads are used only on request. Upstream reads the result, so none of TEAL's own ops is left in it.
// SERIAL:     func.func @dense
// SERIAL-NOT: scf.parallel
// THREADS:    scf.parallel

// Dense loops are affine, and work on vectors.
// CHECK-LABEL: func.func @dense
// CHECK:       affine.for
// CHECK:         vector.{{(masked)?}}load
func.func @dense(%A: tensor<?x?xf64>, %x: tensor<?xf64>) -> tensor<?xf64> {
  %m = teal.extent %A[0]
  %n = teal.extent %A[1]
  %length = teal.extent %x[0]
  teal.require eq %n, %length
  %y = teal.compute "y" ("i" %i < %m) : tensor<?xf64> {
    %sum = teal.reduce "add" ("j" %j < %n) : f64 {
      %a = teal.access %A[%i, %j] : f64
      %b = teal.access %x[%j] : f64
      %product = teal.apply mul(%a, %b) : f64
      teal.yield %product
    }
    teal.yield %sum
  }
  func.return %y : tensor<?xf64>
}

// The loop over a row's entries has loaded bounds, and gathers from x.
// CHECK-LABEL: func.func @sparse
// CHECK:       affine.for
// CHECK:         scf.for
// CHECK:           vector.from_elements
// CHECK-NOT:   {{ (teal|loop|sparse_tensor)\.}}
func.func @sparse(%A: tensor<?x?xf64, #csr>, %x: tensor<?xf64>) -> tensor<?xf64> {
  %m = teal.extent %A[0]
  %n = teal.extent %A[1]
  %length = teal.extent %x[0]
  teal.require eq %n, %length
  %y = teal.compute "y" ("i" %i < %m) : tensor<?xf64> {
    %sum = teal.reduce "add" ("j" %j < %n) : f64 {
      %a = teal.access %A[%i, %j] : f64
      %b = teal.access %x[%j] : f64
      %product = teal.apply mul(%a, %b) : f64
      teal.yield %product
    }
    teal.yield %sum
  }
  func.return %y : tensor<?xf64>
}
