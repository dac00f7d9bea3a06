// RUN: teal-opt -p teal-to-loop %s | filecheck %s

// A statement becomes a buffer whose loops assign every entry. It keeps its steps and its mask.
// CHECK-LABEL: func.func @masked_copy
// CHECK:       %[[SEVEN:.*]] = teal.constant 7
// CHECK:       loop.buffer "y" %[[Y:\w+]][%n] = %[[SEVEN]] {{.*}}overwritten, steps = "unroll(i, 2)"
// CHECK-NEXT:    loop.for "i" %i = %c0 to %n
// CHECK:           loop.update assign %[[Y]][%i], %a if %stored
func.func @masked_copy(%x: tensor<?xi32>, %n: index) -> tensor<?xi32> {
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xi32> attributes {steps = "unroll(i, 2)"} {
    %a = teal.access %x[%i] : i32
    %stored = teal.present %a
    %seven = teal.constant 7 : i32
    teal.yield %a if %stored else %seven
  }
  func.return %y : tensor<?xi32>
}

// A reduction that is the whole body joins the nest, and the buffer starts at its identity.
// CHECK-LABEL: func.func @row_products
// CHECK:       %[[ONE:.*]] = teal.constant 1 : i32
// CHECK:       loop.buffer "y" %[[Y:\w+]][%n] = %[[ONE]]
// CHECK-NEXT:    loop.for "i"
// CHECK-NEXT:      loop.for "j" {{.*}}reduction
// CHECK:             loop.update mul %[[Y]][%i], %a
func.func @row_products(%A: tensor<?x?xi32>, %n: index) -> tensor<?xi32> {
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xi32> {
    %product = teal.reduce "mul" ("j" %j < %n) : i32 {
      %a = teal.access %A[%i, %j] : i32
      teal.yield %a
    }
    teal.yield %product
  }
  func.return %y : tensor<?xi32>
}

// Any other reduction becomes a scalar buffer where it stands.
// CHECK-LABEL: func.func @roots_of_sums
// CHECK:       loop.for "i"
// CHECK:         %[[SUM:.*]] = loop.buffer "partial" %[[CELL:\w+]][]
// CHECK-NEXT:      loop.for "j"
// CHECK:             loop.update add %[[CELL]][], %a
// CHECK:         teal.apply sqrt(%[[SUM]])
func.func @roots_of_sums(%A: tensor<?x?xf64>, %n: index) -> tensor<?xf64> {
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %sum = teal.reduce "add" ("j" %j < %n) : f64 {
      %a = teal.access %A[%i, %j] : f64
      teal.yield %a
    }
    %root = teal.apply sqrt(%sum) : f64
    teal.yield %root
  }
  func.return %y : tensor<?xf64>
}
