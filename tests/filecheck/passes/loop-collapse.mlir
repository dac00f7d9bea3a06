// RUN: teal-opt -p loop-collapse %s | filecheck %s

// If both arrays have rows of just that length, the inner loop runs through all of them.
// CHECK-LABEL: func.func @copy
// CHECK:       arith.cmpi eq, %{{.*}}, %n
// CHECK:       arith.cmpi eq, %{{.*}}, %n
// CHECK:       %[[COMPACT:.*]] = arith.andi
// CHECK:       %[[ALL:.*]] = arith.muli %n,
// CHECK:       %[[LENGTH:.*]] = arith.select %[[COMPACT]], %[[ALL]], %n
// CHECK:       %[[ROWS:.*]] = arith.select %[[COMPACT]], %{{.*}}, %m
// CHECK:       loop.for "i" %i = %c0 to %[[ROWS]] {
// CHECK-NEXT:    loop.for "j" %j = %c0 to %[[LENGTH]] {
func.func @copy(%Y: memref<?x?xf64>, %X: memref<?x?xf64>, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %m attributes {collapse} {
    loop.for "j" %j = %c0 to %n {
      %a = memref.load %X[%i, %j] : memref<?x?xf64>
      loop.update assign %Y[%i, %j], %a
    }
  }
  func.return
}

// A row that is repeated keeps the loops apart.
// CHECK-LABEL: func.func @repeat
// CHECK:       loop.for "i" %i = %c0 to %m {
// CHECK-NEXT:    loop.for "j" %j = %c0 to %n {
func.func @repeat(%Y: memref<?x?xf64>, %x: memref<?xf64>, %m: index, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %m attributes {collapse} {
    loop.for "j" %j = %c0 to %n {
      %a = memref.load %x[%j] : memref<?xf64>
      loop.update assign %Y[%i, %j], %a
    }
  }
  func.return
}
