// RUN: teal-opt -p 'loop-stream-stores{cpu=haswell}' %s | filecheck %s
// RUN: teal-opt -p 'loop-stream-stores{cpu=neoverse-n1}' %s | filecheck %s --check-prefix=PLAIN

// Only an aligned vector of a large array passes the cache by. A fence follows the loop.
// CHECK:      loop.for "i"
// CHECK:        arith.cmpi sge, %{{.*}}, %c2097152
// CHECK:        arith.remui %{{.*}}, %c32
// CHECK:        scf.if
// CHECK-NEXT:     vector.store %v, %y[%i] {{.*}}nontemporal = true
// CHECK-NEXT:   else
// CHECK-NEXT:     vector.store %v, %y[%i] :
// CHECK:      llvm.x86.sse.sfence

// PLAIN:      loop.update assign %y[%i], %v{{$}}
func.func @fill(%y: memref<?xf64>, %v: vector<4xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n step 4 {
    loop.update assign %y[%i], %v {stream}
  }
  func.return
}
