// RUN: teal-opt -p affine-loop-invariant-code-motion %s | filecheck %s

// Arithmetic moves freely. A load moves under a test that the loop runs at all.
// CHECK-LABEL: func.func @dynamic
// CHECK-NEXT:  %square = arith.mulf
// CHECK-NEXT:  affine.if
// CHECK-NEXT:    affine.load %y[0]
// CHECK-NEXT:    arith.addf
// CHECK-NEXT:    affine.for
// CHECK-NEXT:      affine.store
func.func @dynamic(%y: memref<?xf64>, %a: f64, %n: index) {
  affine.for %i = 1 to %n {
    %square = arith.mulf %a, %a : f64
    %first = affine.load %y[0] : memref<?xf64>
    %sum = arith.addf %square, %first : f64
    affine.store %sum, %y[%i] : memref<?xf64>
  }
  func.return
}

// CHECK-LABEL: func.func @known_to_run
// CHECK-NEXT:  affine.load %y[0]
// CHECK-NEXT:  affine.for
func.func @known_to_run(%y: memref<?xf64>) {
  affine.for %i = 1 to 8 {
    %first = affine.load %y[0] : memref<?xf64>
    affine.store %first, %y[%i] : memref<?xf64>
  }
  func.return
}
