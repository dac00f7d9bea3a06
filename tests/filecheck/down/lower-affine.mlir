// RUN: teal-opt --pass lower-affine %s | filecheck %s

// CHECK-LABEL: func.func @bounds
// CHECK:      %[[START:.*]] = arith.maxsi %low, %{{.*}} : index
// CHECK:      %[[STOP:.*]] = arith.minsi %high, %{{.*}} : index
// CHECK-NEXT: %[[STEP:.*]] = arith.constant 4 : index
// CHECK-NEXT: scf.for %i = %[[START]] to %[[STOP]] step %[[STEP]] iter_args(%sum = %zero) -> (f64)
// CHECK-NEXT:   %[[AT:.*]] = arith.addi %i, %low : index
// CHECK-NEXT:   %x = memref.load %a[%[[AT]]]
// CHECK:        scf.yield %next : f64
func.func @bounds(%a: memref<?xf64>, %low: index, %high: index, %zero: f64) -> f64 {
  %total = affine.for %i = max affine_map<()[s0] -> (s0, 0)>()[%low]
      to min affine_map<()[s0] -> (s0, 64)>()[%high] step 4 iter_args(%sum = %zero) -> (f64) {
    %x = affine.load %a[%i + symbol(%low)] : memref<?xf64>
    %next = arith.addf %sum, %x : f64
    affine.yield %next : f64
  }
  func.return %total : f64
}

// CHECK-LABEL: func.func @guard
// CHECK:      %[[HOLDS:.*]] = arith.cmpi sge, %i, %{{.*}} : index
// CHECK-NEXT: scf.if %[[HOLDS]] {
// CHECK:        %[[HALF:.*]] = arith.floordivsi %i, %{{.*}} : index
// CHECK-NEXT:   memref.store %x, %a[%[[HALF]]]
func.func @guard(%a: memref<?xf64>, %i: index, %x: f64) {
  affine.if affine_set<(d0) : (d0 >= 0)>(%i) {
    affine.store %x, %a[%i floordiv 2] : memref<?xf64>
  }
  func.return
}
