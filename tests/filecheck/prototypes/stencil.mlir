// RUN: teal-opt --load %S/../../../dialects/stencil.py -p grid-to-teal %s | filecheck %s
// RUN: teal-opt --load %S/../../../dialects/stencil.py -p 'grid-to-teal,teal-to-affine{cpu=haswell}' %s \
// RUN:   | filecheck %s --check-prefix=AFFINE

// Each neighbour is an access that gives 0 outside the tensor, times its weight.
// CHECK-LABEL: func.func @slope
// CHECK:       teal.compute "stencil" ("i0" %[[I:\w+]] <
// CHECK:         %[[ZERO:.*]] = teal.constant 0.0
// CHECK:         %[[LEFT:.*]] = arith.addi %[[I]], %c-1
// CHECK:         %[[NEIGHBOUR:.*]] = teal.access %x[%[[LEFT]]] outside %[[ZERO]]
// CHECK:         %[[WEIGHT:.*]] = teal.constant -5.0
// CHECK:         %[[TERM:.*]] = teal.apply mul(%[[WEIGHT]], %[[NEIGHBOUR]])
// CHECK:         teal.apply add(%[[TERM]], %{{\w+}})

// TEAL's own passes take it from there, to vector code.
// AFFINE-LABEL: func.func @slope
// AFFINE:       affine.for
// AFFINE:         vector<4xf64>
func.func @slope(%x: tensor<?xf64>) -> tensor<?xf64> {
  %y = grid.stencil %x offsets [[-1], [1]] weights [-0.5, 0.5] : tensor<?xf64> -> tensor<?xf64>
  func.return %y : tensor<?xf64>
}
