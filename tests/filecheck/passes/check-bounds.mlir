// RUN: teal-opt -p check-bounds %s | filecheck %s

// CHECK-LABEL: func.func @scalar
// CHECK:         %[[EXTENT:.*]] = memref.dim %x
// CHECK-NEXT:    %[[STRAYS:.*]] = arith.cmpi uge, %i, %[[EXTENT]]
// CHECK-NEXT:    scf.if %[[STRAYS]]
// CHECK:           func.call @teal_out_of_bounds
// CHECK:         memref.load %x[%i]
func.func @scalar(%x: memref<?xf64>, %i: index) -> f64 {
  %0 = memref.load %x[%i] : memref<?xf64>
  func.return %0 : f64
}

// A lane that is masked off may lie anywhere.
// CHECK-LABEL: func.func @masked
// CHECK:         scf.for %[[LANE:.*]] =
// CHECK-NEXT:      %[[ACTIVE:.*]] = vector.extract %mask[%[[LANE]]]
// CHECK-NEXT:      scf.if %[[ACTIVE]]
// CHECK:             func.call @teal_out_of_bounds
// CHECK:         vector.maskedstore
func.func @masked(%x: memref<?xf64>, %i: index, %mask: vector<4xi1>, %v: vector<4xf64>) {
  vector.maskedstore %x[%i], %mask, %v : memref<?xf64>, vector<4xi1>, vector<4xf64>
  func.return
}
