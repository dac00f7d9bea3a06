// RUN: teal-opt -p 'affine-loop-tile{tile-size=32}' %s | filecheck %s

// The tiles of a triangle reach as far as the last row of a tile does.
// CHECK-LABEL: func.func @triangle
// CHECK-NEXT:  affine.for %i_tile = 0 to %n step 32
// CHECK-NEXT:    affine.for %j_tile = 0 to affine_map<(d0) -> ((d0 + 31))>(%i_tile) step 32
// CHECK-NEXT:      affine.for %i = {{.*}}(%i_tile) to min {{.*}}(%i_tile)[%n]
// CHECK-NEXT:        affine.for %j = {{.*}}(%j_tile) to min {{.*}}(%j_tile, %i)
func.func @triangle(%A: memref<?x?xf64>, %a: f64, %n: index) {
  affine.for %i = 0 to %n {
    affine.for %j = 0 to affine_map<(d0) -> (d0)>(%i) {
      affine.store %a, %A[%i, %j] : memref<?x?xf64>
    }
  }
  func.return
}

// An entry depends on the one above and to the right, which a later tile would compute.
// CHECK-LABEL: func.func @skewed
// CHECK-NOT:   step
func.func @skewed(%A: memref<?x?xf64>, %n: index) {
  affine.for %i = 1 to %n {
    affine.for %j = 0 to %n {
      %a = affine.load %A[%i - 1, %j + 1] : memref<?x?xf64>
      affine.store %a, %A[%i, %j] : memref<?x?xf64>
    }
  }
  func.return
}
