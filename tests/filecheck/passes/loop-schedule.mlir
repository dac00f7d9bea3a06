// RUN: teal-opt -p 'loop-schedule{cpu=haswell}' %s | filecheck %s --check-prefixes=CHECK,AVX2
// RUN: teal-opt -p 'loop-schedule{cpu=x86-64-v4}' %s | filecheck %s --check-prefixes=CHECK,AVX512
// Each kind of step has a file of its own in ../steps.

// Steps are used up. Marks come after reshaping, however the steps are listed, and follow the processor.
// CHECK-LABEL: func.func @tiles
// CHECK-NOT:   steps
// CHECK:       loop.for "io" {{.*}} step 1000
// AVX2:          loop.for "ii" {{.*}}vectorize = 8
// AVX512:        loop.for "ii" {{.*}}vectorize = 16
func.func @tiles(%a: f32, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %y = loop.buffer "y" %out[%n] = %a : tensor<?xf32> attributes {steps = "vectorize(ii); split(i, io, ii, 1000)"} {
    loop.for "i" %i = %c0 to %n {
      loop.update assign %out[%i], %a
    }
  }
  func.return %y : tensor<?xf32>
}

// Even with no steps, the innermost reduction builds up in a scalar, and the target needs no initial value.
// CHECK-LABEL: func.func @row_sums
// CHECK:       loop.buffer "y" {{.*}}overwritten
// CHECK-NEXT:    loop.for "i"
// CHECK-NEXT:      %[[SUM:.*]] = loop.buffer "partial" %[[CELL:\w+]][] = %zero
// CHECK-NEXT:        loop.for "j"
// CHECK:               loop.update add %[[CELL]][], %a
// CHECK:           loop.update assign %out[%i], %[[SUM]]
func.func @row_sums(%A: tensor<?x?xf64>, %n: index) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %zero = teal.constant 0.0 : f64
  %y = loop.buffer "y" %out[%n] = %zero : tensor<?xf64> attributes {steps = ""} {
    loop.for "i" %i = %c0 to %n {
      loop.for "j" %j = %c0 to %n attributes {reduction} {
        %a = teal.access %A[%i, %j] : f64
        loop.update add %out[%i], %a
      }
    }
  }
  func.return %y : tensor<?xf64>
}
