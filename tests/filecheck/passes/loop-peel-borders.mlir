// RUN: teal-opt -p loop-peel-borders %s | filecheck %s

// CHECK-LABEL: func.func @carry
// CHECK:       loop.for "i" %{{.*}} = %c0 to %[[FIRST:[^ ]*]]
// CHECK:         loop.read
// CHECK:       loop.for "i" %{{.*}} = %[[FIRST]] to %[[LAST:[^ ]*]]
// CHECK-NEXT:    %[[LATEST:.*]] = memref.load %[[CELL:.*]][]
// CHECK-NEXT:    loop.update assign %s[%{{.*}}], %[[LATEST]]
// CHECK-NEXT:    memref.store %[[LATEST]], %[[CELL]][]
// CHECK:       loop.for "i" %{{.*}} = %[[LAST]] to %n
// CHECK:         loop.read
func.func @carry(%s: memref<?xf64>, %n: index, %zero: f64) {
  %c0 = arith.constant 0 : index
  %back = arith.constant -1 : index
  loop.for "i" %i = %c0 to %n attributes {sequential} {
    %before = arith.addi %i, %back : index
    %inside = arith.cmpi ult, %before, %n : index
    %a = loop.read %s[%before] if %inside else %zero
    loop.update assign %s[%i], %a
  }
  func.return
}
