// RUN: teal-opt -p sparse-lower-iteration %s | filecheck %s

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>
#sparse = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 32, crdWidth = 32 }>

// A walk over one fiber is a counted loop over its positions, with no test inside.
// CHECK-LABEL: func.func @one_row
// CHECK-DAG:   %[[POSITIONS:.*]] = sparse_tensor.array %A[0]
// CHECK-DAG:   %[[COORDINATES:.*]] = sparse_tensor.array %A[1]
// CHECK-DAG:   %[[VALUES:.*]] = sparse_tensor.array %A[2]
// CHECK:       memref.load %[[POSITIONS]][%i]
// CHECK-NOT:   scf.while
// CHECK:       loop.for "j" %[[P:\w+]] =
// CHECK-NEXT:    memref.load %[[COORDINATES]][%[[P]]]
// CHECK-NOT:     scf.if
// CHECK:         memref.load %[[VALUES]][%[[P]]]
func.func @one_row(%A: tensor<?x?xf64, #csr>, %y: memref<?xf64>, %i: index, %n: index) {
  %c0 = arith.constant 0 : index
  %row = sparse_tensor.locate %A[%i]
  %columns = sparse_tensor.fiber %row scale 1 offset %c0
  loop.for "j" %j = %c0 to %n in %columns with (%entry = %columns) attributes {to_end} {
    %a = sparse_tensor.value %entry : f64
    loop.update add %y[%j], %a
  }
  func.return
}

// A union merges: its next coordinate is the least of the fibers', and a value is read only if it is there.
// CHECK-LABEL: func.func @merge
// CHECK:       scf.while
// CHECK:         arith.min{{[su]}}i
// CHECK:         loop.read %{{.*}} if
// CHECK-NOT:   sparse_tensor.
func.func @merge(%x: tensor<?xf64, #sparse>, %z: tensor<?xf64, #sparse>, %y: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %first = sparse_tensor.fiber %x scale 1 offset %c0
  %second = sparse_tensor.fiber %z scale 1 offset %c0
  %either = sparse_tensor.union %first, %second
  loop.for "i" %i = %c0 to %n in %either with (%p = %first, %q = %second) attributes {to_end} {
    %a = sparse_tensor.value %p : f64
    %b = sparse_tensor.value %q : f64
    %sum = teal.apply add(%a, %b) : f64
    loop.update assign %y[%i], %sum
  }
  func.return
}

// What no loop walks is searched for, and gives the fill if it is not found.
// CHECK-LABEL: func.func @search
// CHECK:       %[[FILL:.*]] = teal.constant 0.0
// CHECK:       %[[VALUE:.*]] = loop.read %{{.*}} if %{{.*}} else %[[FILL]]
// CHECK:       func.return %[[VALUE]]
func.func @search(%x: tensor<?xf64, #sparse>, %i: index) -> f64 {
  %entry = sparse_tensor.locate %x[%i]
  %a = sparse_tensor.value %entry : f64
  func.return %a : f64
}
