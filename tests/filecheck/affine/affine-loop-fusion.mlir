// RUN: teal-opt -p affine-loop-fusion %s | filecheck %s

// What only the first loop needs is freed after the fused one.
// CHECK-LABEL: func.func @producer
// CHECK:       affine.for %i = 0 to %n
// CHECK-NEXT:    affine.load %x[%i]
// CHECK-NEXT:    affine.store %a, %t[%i]
// CHECK-NEXT:    affine.load %t[%i]
// CHECK-NEXT:    affine.store %b, %y[%i]
// CHECK-NEXT:  }
// CHECK-NEXT:  memref.dealloc %x
func.func @producer(%y: memref<?xf64>, %n: index) {
  %x = memref.alloc(%n) : memref<?xf64>
  %t = memref.alloc(%n) : memref<?xf64>
  affine.for %i = 0 to %n {
    %a = affine.load %x[%i] : memref<?xf64>
    affine.store %a, %t[%i] : memref<?xf64>
  }
  memref.dealloc %x : memref<?xf64>
  affine.for %j = 0 to %n {
    %b = affine.load %t[%j] : memref<?xf64>
    affine.store %b, %y[%j] : memref<?xf64>
  }
  func.return
}

// The load between the loops needs the first, and the second needs the load.
// CHECK-LABEL: func.func @in_the_way
// CHECK:       affine.for %i
// CHECK:       affine.for %j
func.func @in_the_way(%t: memref<?xf64>, %a: f64, %n: index) {
  affine.for %i = 0 to %n {
    affine.store %a, %t[%i] : memref<?xf64>
  }
  %b = affine.load %t[3] : memref<?xf64>
  affine.for %j = 0 to %n {
    affine.store %b, %t[%j] : memref<?xf64>
  }
  func.return
}
