// RUN: teal-opt -p normalize-memrefs %s | filecheck %s

#tiles = affine_map<(d0) -> (d0 floordiv 4, d0 mod 4)>

// CHECK-LABEL: func.func @tiled
// CHECK-NEXT:  %t = memref.alloc() : memref<5x4xf64>
// CHECK:       affine.store %a, %t[%i floordiv 4, %i mod 4] : memref<5x4xf64>
func.func @tiled(%a: f64) {
  %t = memref.alloc() : memref<18xf64, #tiles>
  affine.for %i = 0 to 18 {
    affine.store %a, %t[%i] : memref<18xf64, #tiles>
  }
  func.return
}

// CHECK-LABEL: func.func @escapes(%t: memref<18xf64, affine_map
func.func @escapes(%t: memref<18xf64, #tiles>) {
  func.call @elsewhere(%t) : (memref<18xf64, #tiles>) -> ()
  func.return
}
func.func private @elsewhere(memref<18xf64, #tiles>)
