// RUN: teal-opt -p loop-split-complex %s | filecheck %s

// An array is seen as twice as many reals, and a cell becomes two.
// CHECK-LABEL: func.func @total
// CHECK:       %[[REALS:.*]] = memref.reinterpret_cast {{.*}} to memref<?xf64, strided<[1], offset: ?>>
// CHECK-DAG:   %[[FIRST:.*]] = memref.alloca() : memref<f64>
// CHECK-DAG:   %[[SECOND:.*]] = memref.alloca() : memref<f64>
// CHECK:       loop.for "i"
// CHECK-NEXT:    %[[EVEN:.*]] = arith.muli %i, %c2
// CHECK-NEXT:    %[[ODD:.*]] = arith.addi %[[EVEN]], %c1
// CHECK-NEXT:    %[[RE:.*]] = memref.load %[[REALS]][%[[EVEN]]]
// CHECK-NEXT:    %[[IM:.*]] = memref.load %[[REALS]][%[[ODD]]]
// CHECK-NEXT:    loop.update add %[[FIRST]][], %[[RE]]
// CHECK-NEXT:    loop.update add %[[SECOND]][], %[[IM]]
// CHECK:       complex.create
func.func @total(%z: memref<?xcomplex<f64>>, %n: index) -> complex<f64> {
  %c0 = arith.constant 0 : index
  %sum = memref.alloca() : memref<complex<f64>>
  loop.for "i" %i = %c0 to %n attributes {vectorize = 4} {
    %a = memref.load %z[%i] : memref<?xcomplex<f64>>
    loop.update add %sum[], %a
  }
  %total = memref.load %sum[] : memref<complex<f64>>
  func.return %total : complex<f64>
}

// A scalar loop is left alone.
// CHECK-LABEL: func.func @scalar
// CHECK:       memref.load %z[%i] : memref<?xcomplex<f64>>
func.func @scalar(%y: memref<complex<f64>>, %z: memref<?xcomplex<f64>>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n {
    %a = memref.load %z[%i] : memref<?xcomplex<f64>>
    loop.update add %y[], %a
  }
  func.return
}
