// RUN: teal-opt -p tenlab-lower %s | filecheck %s

// Scalars need no box, and a subscript is a check and a load.
// CHECK-LABEL: func.func @next(%v: !llvm.ptr, %i: i32) -> i32
// CHECK-NOT:  @tenlab.allocate
// CHECK:      func.call @tenlab.position
// CHECK:      %[[ENTRY:.*]] = llvm.load %{{.*}} : !llvm.ptr -> i32
// CHECK-NEXT: arith.addi %[[ENTRY]], %i : i32
func.func @next(%v: !tenlab.box<int, 1>, %i: i32) -> i32 {
  %entry = tenlab.read "i"(%v, %i) : i32
  %sum = tenlab.apply "+"(%entry, %i) : i32
  func.return %sum : i32
}

// CHECK-LABEL: func.func @product
// CHECK:      func.call @tenlab.product
// CHECK:      llvm.call @_mlir_ciface_tenlab.kernel
// CHECK:      func.func @tenlab.kernel(%a: tensor<?x?xf64>, %b: tensor<?xf64>) -> tensor<?xf64>
// CHECK:      teal.reduce "add"
func.func @product(%A: !tenlab.box<float, 2>, %x: !tenlab.box<float, 1>) -> !tenlab.box<float, 1> {
  %y = tenlab.apply "*"(%A, %x) : !tenlab.box<float, 1>
  func.return %y : !tenlab.box<float, 1>
}
