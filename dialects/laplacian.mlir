// The five-point Laplacian, in the dialect of stencil.py.
func.func @laplacian(%x: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %y = grid.stencil %x offsets [[0, 0], [-1, 0], [1, 0], [0, -1], [0, 1]] weights [-4.0, 1.0, 1.0, 1.0, 1.0]
    : tensor<?x?xf64> -> tensor<?x?xf64>
  func.return %y : tensor<?x?xf64>
}
