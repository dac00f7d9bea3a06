// RUN: teal-opt -p loop-check-interrupts,loop-lower-checks,convert-scf-to-cf,convert-to-llvm,poll-interrupts %s | filecheck %s

// The check before the nest, and the outer loop. The inner one runs over an array, so it asks nothing.
// CHECK:      llvm.call @teal_is_stopped()
// CHECK:      llvm.cond_br %{{.*}}, ^{{.*}}, ^[[EXIT:\w+]](
// CHECK:      llvm.store
// CHECK-NOT:  llvm.call
// CHECK:      llvm.br
// CHECK:      llvm.call @teal_is_stopped()
// CHECK-NEXT: llvm.cond_br %{{.*}}, ^[[EXIT]](
// CHECK:      llvm.mlir.global external @teal_stop
builtin.module attributes {teal.hosted} {
  func.func @f(%x: memref<?x?xf64>, %n: index, %a: f64) -> i32 attributes {teal.signature = "1; <-"} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %ok = arith.constant 0 : i32
    scf.for %i = %c0 to %n step %c1 {
      scf.for %j = %c0 to %n step %c1 {
        memref.store %a, %x[%i, %j] : memref<?x?xf64>
      }
    }
    func.return %ok : i32
  }
}
