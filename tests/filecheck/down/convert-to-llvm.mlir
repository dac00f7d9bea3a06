// RUN: teal-opt --pass convert-to-llvm %s | filecheck %s

// A descriptor stays apart as separate values, and static strides cost nothing.
// CHECK-LABEL: llvm.func @element
// CHECK-NOT:  llvm.insertvalue
// CHECK:      %[[FOUR:.*]] = llvm.mlir.constant(4) : i64
// CHECK-NEXT: %[[ROW:.*]] = llvm.mul %{{.*}}, %[[FOUR]] overflow<nsw> : i64
// CHECK-NEXT: %[[AT:.*]] = llvm.add %[[ROW]], %{{.*}} overflow<nsw> : i64
// CHECK-NEXT: %[[ADDRESS:.*]] = llvm.getelementptr inbounds %{{.*}}[%[[AT]]]
// CHECK-NEXT: llvm.load %[[ADDRESS]] {alignment = 8 : i64} : !llvm.ptr -> vector<4xf64>
func.func @element(%a: memref<?x4xf64>, %i: index, %j: index) -> vector<4xf64> {
  %x = vector.load %a[%i, %j] : memref<?x4xf64>, vector<4xf64>
  func.return %x : vector<4xf64>
}

// Only the C interface is exported, and it carries the attributes. The stack slot moves to the entry block.
// CHECK-LABEL: llvm.func internal @teal.cbrt
// CHECK:      llvm.alloca
// CHECK-NEXT: llvm.br
// CHECK:      llvm.call @cbrt(
// CHECK:      llvm.func @_mlir_ciface_cbrt(%{{.*}}: f64) attributes {llvm.emit_c_interface, teal.signature = "x"}
// CHECK-NEXT: llvm.call @teal.cbrt(
// CHECK:      llvm.func @cbrt(f64) -> f64
func.func @cbrt(%x: f64) attributes {llvm.emit_c_interface, teal.signature = "x"} {
  cf.br ^next
^next:
  %slot = memref.alloca() : memref<f64>
  %root = math.cbrt %x : f64
  memref.store %root, %slot[] : memref<f64>
  func.return
}
