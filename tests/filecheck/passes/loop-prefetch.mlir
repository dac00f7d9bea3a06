// RUN: teal-opt -p loop-prefetch %s | filecheck %s

// A row that a coordinate picks is asked for ahead of time. The look ahead stays inside the coordinates.
// CHECK-LABEL: func.func @rows
// CHECK:       %[[AHEAD:.*]] = arith.addi %p, %c8
// CHECK:       %[[SAFE:.*]] = arith.minui %[[AHEAD]]
// CHECK:       %[[LATER:.*]] = memref.load %coordinates[%[[SAFE]]]
// CHECK:       memref.prefetch %X[%[[LATER]], %c0]
func.func @rows(%y: memref<vector<4xf64>>, %X: memref<?x?xf64>, %coordinates: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "j" %p = %c0 to %n attributes {prefetch = 8} {
    %j = memref.load %coordinates[%p] : memref<?xindex>
    %row = vector.load %X[%j, %c0] : memref<?x?xf64>, vector<4xf64>
    loop.update add %y[], %row
  }
  func.return
}

// A loop that picks no rows prefetches its own arrays.
// CHECK-LABEL: func.func @stream
// CHECK:       %[[AHEAD:.*]] = arith.addi %p, %c64
// CHECK:       memref.prefetch %values[%[[AHEAD]]]
func.func @stream(%y: memref<f64>, %values: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "j" %p = %c0 to %n attributes {prefetch = 64} {
    %a = memref.load %values[%p] : memref<?xf64>
    loop.update add %y[], %a
  }
  func.return
}

// Where rows are walked together, each step asks for one of the next ones, in turn.
// CHECK-LABEL: func.func @jammed
// CHECK:       %[[TURN:.*]] = arith.remui %j, %c4
// CHECK:       %[[ROW:.*]] = arith.addi %{{.*}}, %[[TURN]]
// CHECK-NEXT:  memref.prefetch %A[%[[ROW]], %j], read, locality<2>
func.func @jammed(%y: memref<f64>, %A: memref<?x?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n step 3 attributes {prefetch = 3} {
    loop.for "j" %j = %c0 to %n {
      %a = memref.load %A[%i, %j] : memref<?x?xf64>
      loop.update add %y[], %a
    }
  }
  func.return
}
