// RUN: teal-opt -p gpu-outline-kernels %s | filecheck %s

// The loop becomes a kernel of one thread. The cell that it shares with the host moves to the device.
// CHECK-LABEL: func.func @total
// CHECK:         %[[SUM:\w+]] = "gpu.alloc"
// CHECK:         "gpu.memcpy"
// CHECK-NEXT:    "gpu.launch_func"(%c1, %c1, %c1, %c1, %c1, %c1, %[[SUM]], {{.*}}@kernels::@kernel0
// CHECK:         "gpu.memcpy"
// CHECK:         "gpu.dealloc"(%[[SUM]])
// CHECK:       "gpu.module"
// CHECK:         "gpu.func"
// CHECK:           scf.for
func.func @total(%x: memref<?xf64>, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %sum = memref.alloca() : memref<f64>
  memref.store %zero, %sum[] : memref<f64>
  scf.for %i = %c0 to %n step %c1 {
    %old = memref.load %sum[] : memref<f64>
    %entry = memref.load %x[%i] : memref<?xf64>
    %new = arith.addf %old, %entry : f64
    memref.store %new, %sum[] : memref<f64>
  }
  %result = memref.load %sum[] : memref<f64>
  func.return %result : f64
}
