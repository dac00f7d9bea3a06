// RUN: teal-opt -p loop-sum-in-runs %s | filecheck %s

// A loop that is the whole sum turns to doubles only if it is longer than a run.
// CHECK-LABEL: func.func @alone
// CHECK:       %[[LONG:.*]] = arith.cmpi sgt, %n, %c256
// CHECK:       loop.for "run" %[[START:.*]] = %c0 to %n step 256
// CHECK:         loop.for "j" %j = %[[START]] to
// CHECK:         scf.if %[[LONG]]
// CHECK:           loop.update add %[[WIDE:.*]][]
// CHECK-NEXT:      loop.update assign %sum[]
// CHECK:       scf.if %[[LONG]]
// CHECK-NEXT:    memref.load %[[WIDE]][]
func.func @alone(%sum: memref<f32>, %x: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "j" %j = %c0 to %n attributes {run = 256} {
    %a = memref.load %x[%j] : memref<?xf32>
    loop.update add %sum[], %a
  }
  func.return
}

// Under another loop of the same sum, every run is added to the double.
// CHECK-LABEL: func.func @nested
// CHECK:       memref.alloca() : memref<f64>
// CHECK:       loop.for "i"
// CHECK-NEXT:    loop.for "run"
// CHECK-NOT:   scf.if
func.func @nested(%sum: memref<f32>, %A: memref<?x?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n {
    loop.for "j" %j = %c0 to %n attributes {run = 256} {
      %a = memref.load %A[%i, %j] : memref<?x?xf32>
      loop.update add %sum[], %a
    }
  }
  func.return
}
