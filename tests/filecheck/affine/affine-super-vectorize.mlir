// RUN: teal-opt -p 'affine-super-vectorize{virtual-vector-size=4}' %s | filecheck %s

// The inner loop strides through B, so the outer one is vectorized, and the sum becomes a vector.
// CHECK-LABEL: func.func @column_sums
// CHECK:       memref.alloca() : memref<vector<4xf64>>
// CHECK:       affine.for %k = {{.*}} step 4
// CHECK:         affine.for %j = 0 to %n
// CHECK:           vector.load %B[%j, %k]
// CHECK:         vector.store {{.*}}, %y[%k]
// CHECK:       vector.maskedstore %y[
func.func @column_sums(%y: memref<?xf64> {llvm.noalias}, %B: memref<?x?xf64>, %n: index) {
  %zero = arith.constant 0.0 : f64
  affine.for %k = 0 to %n {
    %sum = affine.for %j = 0 to %n iter_args(%s = %zero) -> (f64) {
      %b = affine.load %B[%j, %k] : memref<?x?xf64>
      %t = arith.addf %s, %b : f64
      affine.yield %t : f64
    }
    affine.store %sum, %y[%k] : memref<?xf64>
  }
  func.return
}
