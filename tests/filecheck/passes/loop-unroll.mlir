// RUN: teal-opt -p loop-unroll %s | filecheck %s

// The copies of an inner loop are jammed into one, which reads what they share once. A plain loop does the rest.
// CHECK-LABEL: func.func @jammed
// CHECK:       loop.for "i" %[[I:\w+]] = {{.*}} step 2
// CHECK-NEXT:    %[[NEXT:.*]] = arith.addi %[[I]], %c1
// CHECK-NEXT:    loop.for "j"
// CHECK-NEXT:      %[[A:.*]] = memref.load %x
// CHECK-NEXT:      loop.update add %y[%[[I]]], %[[A]]
// CHECK-NEXT:      loop.update add %y[%[[NEXT]]], %[[A]]
// CHECK:       loop.for "i" {{.*}} to %n {
func.func @jammed(%y: memref<?xf64>, %x: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {unroll = 2} {
    loop.for "j" %j = %c0 to %n {
      %a = memref.load %x[%j] : memref<?xf64>
      loop.update add %y[%i], %a
    }
  }
  func.return
}

// Inner loops whose bounds differ follow one another.
// CHECK-LABEL: func.func @triangle
// CHECK:       loop.for "i" %[[I:\w+]] = {{.*}} step 2
// CHECK-NEXT:    %[[NEXT:.*]] = arith.addi %[[I]], %c1
// CHECK:         loop.for "j" {{.*}} to %[[I]] {
// CHECK:         loop.for "j" {{.*}} to %[[NEXT]] {
func.func @triangle(%y: memref<?xf64>, %a: f64, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {unroll = 2} {
    loop.for "j" %j = %c0 to %i {
      loop.update add %y[%j], %a
    }
  }
  func.return
}

// An addition is repeated even if it is the same in every iteration.
// CHECK-LABEL:   func.func @uniform
// CHECK:         loop.for "i" {{.*}} step 3
// CHECK-COUNT-3:   loop.update add %y[], %a
// CHECK-NEXT:    }
func.func @uniform(%y: memref<f64>, %a: f64, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {unroll = 3} {
    loop.update add %y[], %a
  }
  func.return
}

// Around an accumulator, the last group repeats the last iteration, and drops what the repeat gives.
// CHECK-LABEL: func.func @padded
// CHECK:       loop.for "i" %[[I:\w+]] = %c0 to %n step 2
// CHECK-NEXT:    %[[NEXT:.*]] = arith.addi %[[I]], %c1
// CHECK:         %[[CLAMPED:.*]] = arith.minsi %[[NEXT]]
// CHECK:         %[[IS_REAL:.*]] = arith.cmpi slt, %[[NEXT]], %n
// CHECK:         memref.load %A[%[[CLAMPED]],
// CHECK:         loop.update add %y[%[[I]]]
// CHECK:         scf.if %[[IS_REAL]] {
// CHECK-NEXT:      loop.update add %y[%[[CLAMPED]]]
// CHECK-NOT:   loop.for
func.func @padded(%y: memref<?xf64>, %A: memref<?x?xf64>, %zero: f64, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {unroll = 2} {
    %sum = memref.alloca() : memref<f64>
    memref.store %zero, %sum[] : memref<f64>
    loop.for "j" %j = %c0 to %n {
      %a = memref.load %A[%i, %j] : memref<?x?xf64>
      loop.update add %sum[], %a
    }
    %total = memref.load %sum[] : memref<f64>
    loop.update add %y[%i], %total
  }
  func.return
}
