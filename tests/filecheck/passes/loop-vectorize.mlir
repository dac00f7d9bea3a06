// RUN: teal-opt -p 'loop-vectorize{cpu=x86-64-v4}' %s | filecheck %s --check-prefixes=CHECK,MASKS
// RUN: teal-opt -p 'loop-vectorize{cpu=x86-64}' %s | filecheck %s --check-prefixes=CHECK,SCALAR

// Neighbouring entries are one vector, and a uniform value is broadcast. The tail is masked if the processor can.
// CHECK-LABEL: func.func @scale
// CHECK:       loop.for "i" {{.*}} step 4
// CHECK-DAG:     vector.load %x
// CHECK-DAG:     vector.broadcast %factor
// CHECK:         %[[PRODUCT:.*]] = arith.mulf {{.*}} : vector<4xf64>
// CHECK:         loop.update assign %y[%{{.*}}], %[[PRODUCT]]
// MASKS:       %[[TAIL:.*]] = vector.create_mask
// MASKS:       vector.maskedload %x[%{{.*}}], %[[TAIL]]
// MASKS:       loop.update assign %y[{{.*}} if %[[TAIL]]
// SCALAR:      loop.for "i"
// SCALAR-NEXT:   memref.load %x
func.func @scale(%y: memref<?xf64>, %x: memref<?xf64>, %factor: f64, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {vectorize = 4} {
    %a = memref.load %x[%i] : memref<?xf64>
    %product = arith.mulf %a, %factor : f64
    loop.update assign %y[%i], %product
  }
  func.return
}

// Subscripts that are loaded make a gather. A sum builds up in lanes, which are combined once, after the loop.
// CHECK-LABEL: func.func @gathered_sum
// CHECK:       %[[LANES:.*]] = memref.alloca() : memref<vector<8xf64>>
// CHECK:       loop.for "i" {{.*}} step 8
// CHECK:         vector.gather %x
// CHECK:         loop.update add %[[LANES]][]
// CHECK-NEXT:  }
// CHECK:       memref.load %[[LANES]][]
// CHECK:       loop.update add %y[]
func.func @gathered_sum(%y: memref<f64>, %x: memref<?xf64>, %places: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {vectorize = 8} {
    %j = memref.load %places[%i] : memref<?xindex>
    %a = memref.load %x[%j] : memref<?xf64>
    loop.update add %y[], %a
  }
  func.return
}

// A loop inside stays as it is, and works on vectors.
// CHECK-LABEL: func.func @outer
// CHECK:       loop.for "j" %[[J:\w+]] = {{.*}} step 4
// CHECK-NEXT:    loop.for "k" %[[K:\w+]] = %c0 to %n {
// CHECK-NEXT:      vector.load %A[%[[K]], %[[J]]]
func.func @outer(%y: memref<?xf64>, %A: memref<?x?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "j" %j = %c0 to %n attributes {vectorize = 4} {
    loop.for "k" %k = %c0 to %n {
      %a = memref.load %A[%k, %j] : memref<?x?xf64>
      loop.update add %y[%j], %a
    }
  }
  func.return
}
