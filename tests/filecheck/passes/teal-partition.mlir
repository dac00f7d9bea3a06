// RUN: teal-opt -p 'teal-partition{workers=2}' %s | teal-opt | filecheck %s

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

// Splitting an index of the target needs no reduction, and the matrix stays where it is.
// CHECK-LABEL: func.func @by_rows_y(
// CHECK:         teal.compute "y"
// CHECK-LABEL: func.func @by_rows(
// CHECK-NEXT:    %[[x:.*]] = cluster.broadcast %arg1 moves 1600
// CHECK-NEXT:    %y = cluster.run @by_rows_y(%arg0, %[[x]]) shape [100] cuts [0, 40, 100] axis 0
// CHECK-NEXT:    func.return %y : !cluster.parts<tensor<?xf64>>
func.func @by_rows(
  %A: tensor<?x?xf64, #csr> {shard.shape = array<i64: 100, 100>, shard.entries = 2000, shard.axis = 0, shard.cuts = array<i64: 0, 40, 100>},
  %x: tensor<?xf64> {shard.shape = array<i64: 100>}
) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %sum = teal.reduce "add" ("j" %j < %n) : f64 {
      %a = teal.access %A[%i, %j] : f64
      %b = teal.access %x[%j] : f64
      %product = teal.apply mul(%a, %b) : f64
      teal.yield %product
    }
    teal.yield %sum
  }
  func.return %y : tensor<?xf64>
}

// An inner reduction over the sharded axis becomes a statement, and its own operator combines the parts.
// CHECK-LABEL: func.func @inner_T_maximum(
// CHECK:         teal.apply maximum(
// CHECK-LABEL: func.func @inner(
// CHECK-NEXT:    %partial = cluster.run @inner_T(%arg0) shape [100] cuts [0, 40, 100] :
// CHECK-NEXT:    %T = cluster.reduce "maximum" @inner_T_maximum(%partial) moves 800
// CHECK-NEXT:    %y = cluster.run @inner_y(%T) shape [100] :
func.func @inner(
  %A: tensor<?x?xf64> {shard.shape = array<i64: 100, 100>, shard.axis = 0, shard.cuts = array<i64: 0, 40, 100>}
) -> tensor<?xf64> {
  %n = teal.extent %A[0]
  %y = teal.compute "y" ("j" %j < %n) : tensor<?xf64> {
    %largest = teal.reduce "maximum" ("i" %i < %n) : f64 {
      %a = teal.access %A[%i, %j] : f64
      teal.yield %a
    }
    %root = teal.apply sqrt(%largest) : f64
    teal.yield %root
  }
  func.return %y : tensor<?xf64>
}

// A shifted subscript gets a halo that holds the value outside, and an index's value gets the part's offset.
// CHECK-LABEL: func.func @shifted_y(
// CHECK-SAME:    %offset: i64
// CHECK-NOT:     outside
// CHECK:         teal.apply add(%{{.*}}, %offset)
// CHECK-LABEL: func.func @shifted(
// CHECK-NEXT:    %[[near:.*]] = cluster.halo %arg0 axes [0] starts [0, 50] stops [51, 101] outside [7 : i64] moves 16
// CHECK-NEXT:    %span = cluster.span [0, 50, 100]
// CHECK-NEXT:    %offset = cluster.offsets [0, 50, 100]
// CHECK-NEXT:    %y = cluster.run @shifted_y(%[[near]], %span, %offset)
func.func @shifted(
  %x: tensor<?xi64> {shard.shape = array<i64: 100>, shard.axis = 0, shard.cuts = array<i64: 0, 50, 100>}
) -> tensor<?xi64> {
  %n = teal.extent %x[0]
  %one = arith.constant 1 : index
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xi64> {
    %next = arith.addi %i, %one : index
    %seven = teal.constant 7 : i64
    %a = teal.access %x[%next] outside %seven : i64
    %b = arith.index_cast %i : index to i64
    %product = teal.apply mul(%a, %b) : i64
    teal.yield %product
  }
  func.return %y : tensor<?xi64>
}

// Of two operands that are sharded differently, the smaller one moves.
// CHECK-LABEL: func.func @smaller_moves(
// CHECK-NEXT:    %[[A:.*]] = cluster.repartition %arg0 axis 1 cuts [0, 30, 100]
// CHECK-NEXT:    %C = cluster.run @smaller_moves_C(%[[A]], %arg1) shape [100, 100] cuts [0, 30, 100] axis 1
func.func @smaller_moves(
  %A: tensor<?x?xf64, #csr> {shard.shape = array<i64: 100, 100>, shard.entries = 100, shard.axis = 0, shard.cuts = array<i64: 0, 40, 100>},
  %B: tensor<?x?xf64, #csr> {shard.shape = array<i64: 100, 100>, shard.entries = 3000, shard.axis = 1, shard.cuts = array<i64: 0, 30, 100>}
) -> tensor<?x?xf64, #csr> {
  %n = teal.extent %A[0]
  %C = teal.compute "C" ("i" %i < %n, "j" %j < %n) : tensor<?x?xf64, #csr> {
    %a = teal.access %A[%i, %j] : f64
    %b = teal.access %B[%i, %j] : f64
    %sum = teal.apply add(%a, %b) : f64
    teal.yield %sum
  }
  func.return %C : tensor<?x?xf64, #csr>
}

// A function whose arguments have no layouts is left alone.
// CHECK-LABEL: func.func @local(
// CHECK-NEXT:    teal.compute "s"
func.func @local(%a: f64) -> f64 {
  %s = teal.compute "s" () : f64 {
    teal.yield %a
  }
  func.return %s : f64
}
