// RUN: teal-opt --load %S/../../../dialects/stencil.py --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK: error: grid.stencil: expected offsets, and a weight for each
func.func @unweighted(%x: tensor<?xf64>) {
  %y = grid.stencil %x offsets [[-1], [1]] weights [1.0] : tensor<?xf64> -> tensor<?xf64>
  func.return
}

// -----

// CHECK: error: grid.stencil: expected offsets of length 2
func.func @flat(%x: tensor<?x?xf64>) {
  %y = grid.stencil %x offsets [[1]] weights [1.0] : tensor<?x?xf64> -> tensor<?x?xf64>
  func.return
}
