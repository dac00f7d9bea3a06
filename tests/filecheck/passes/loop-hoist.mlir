// RUN: teal-opt -p loop-hoist %s | filecheck %s

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

// Each value moves to the outermost loop that knows its operands, but stays in its nest. Equal ops merge.
// CHECK-LABEL: func.func @shared_row
// CHECK:       loop.buffer "y"
// CHECK-NEXT:    teal.apply sqrt(%scale)
// CHECK-NEXT:    loop.for "i"
// CHECK-NEXT:      %[[ROW:.*]] = sparse_tensor.locate %A[%i]
// CHECK-NEXT:      %[[DIAGONAL:.*]] = sparse_tensor.locate %[[ROW]][%i]
// CHECK-NEXT:      sparse_tensor.value %[[DIAGONAL]]
// CHECK-NEXT:      loop.for "j"
// CHECK-NEXT:        sparse_tensor.locate %[[ROW]][%j]
func.func @shared_row(%A: tensor<?x?xf64, #csr>, %scale: f64, %n: index) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %zero = teal.constant 0.0 : f64
  %y = loop.buffer "y" %out[%n] = %zero : tensor<?xf64> {
    loop.for "i" %i = %c0 to %n {
      loop.for "j" %j = %c0 to %n attributes {reduction} {
        %row = sparse_tensor.locate %A[%i]
        %entry = sparse_tensor.locate %row[%j]
        %a = sparse_tensor.value %entry : f64
        %again = sparse_tensor.locate %A[%i]
        %diagonal = sparse_tensor.locate %again[%i]
        %d = sparse_tensor.value %diagonal : f64
        %root = teal.apply sqrt(%scale) : f64
        %product = teal.apply mul(%a, %d, %root) : f64
        loop.update add %out[%i], %product
      }
    }
  }
  func.return %y : tensor<?xf64>
}

// An update stays in its loop, even if nothing about it changes there.
// CHECK-LABEL: func.func @repeated
// CHECK:       loop.for "i"
// CHECK-NEXT:    loop.update add
func.func @repeated(%a: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %y = loop.buffer "y" %out[] = %a : f64 {
    loop.for "i" %i = %c0 to %n attributes {reduction} {
      loop.update add %out[], %a
    }
  }
  func.return %y : f64
}
