// RUN: teal-opt --pass outline-parallel %s | filecheck %s
// RUN: teal-opt --pass outline-parallel %s | mlir-opt | filecheck %s --check-prefix UPSTREAM

// The constant is copied into the task; only the memref goes through the context.
// CHECK-LABEL: llvm.func internal @teal.fill.task0
// CHECK:      %[[A:.*]] = builtin.unrealized_conversion_cast %{{.*}} to memref<?xf64>
// CHECK-NEXT: %[[TASK:.*]] = arith.index_cast %{{.*}} : i64 to index
// CHECK-NEXT: %[[HALF:.*]] = arith.constant 5.000000e-01 : f64
// CHECK-NEXT: memref.store %[[HALF]], %[[A]][%[[TASK]]]

// CHECK-LABEL: func.func @fill
// CHECK:      scf.for
// CHECK-NEXT:   %[[CONTEXT:.*]] = builtin.unrealized_conversion_cast %a : memref<?xf64> to !llvm.ptr
// CHECK-NEXT:   %[[FUNCTION:.*]] = llvm.mlir.addressof @teal.fill.task0
// CHECK:        llvm.call @teal_parallel_run(%[[FUNCTION]], %[[CONTEXT]], %{{.*}})

// UPSTREAM: llvm.call @teal_parallel_run
func.func @fill(%a: memref<?xf64>, %tasks: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant 0.5 : f64
  scf.for %round = %c0 to %tasks step %c1 {
    scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {
      memref.store %half, %a[%task] : memref<?xf64>
    }
  }
  func.return
}
