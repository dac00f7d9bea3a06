// RUN: teal-opt -p loop-check-interrupts %s | filecheck %s
// RUN: sed 's/{teal.signature/{teal.brief, teal.signature/' %s | teal-opt -p loop-check-interrupts | filecheck %s --check-prefix=NONE
// RUN: sed 's/attributes {teal.hosted}//' %s | teal-opt -p loop-check-interrupts | filecheck %s --check-prefix=NONE

// CHECK:      func.call @teal_is_stopped()
// CHECK:      loop.check %{{.*}} else 6
// CHECK-NEXT: scf.for %i
// NONE:       func.func @f
// NONE-NOT:   teal_is_stopped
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
