// RUN: teal-opt -p sparse-locate %s | filecheck %s

#sparse = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 32, crdWidth = 32 }>
#csc = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : compressed) }>

// An access searches the levels in storage order. The entry is present if the last position is.
// CHECK-LABEL: func.func @by_columns
// CHECK-NEXT:  %[[COLUMN:.*]] = sparse_tensor.locate %A[%j]
// CHECK-NEXT:  %[[ENTRY:.*]] = sparse_tensor.locate %[[COLUMN]][%i]
// CHECK-DAG:   %[[STORED:.*]] = sparse_tensor.stored %[[ENTRY]]
// CHECK-DAG:   %[[VALUE:.*]] = sparse_tensor.value %[[ENTRY]]
// CHECK:       func.return %[[VALUE]], %[[STORED]]
func.func @by_columns(%A: tensor<?x?xf64, #csc>, %i: index, %j: index) -> (f64, i1) {
  %a = teal.access %A[%i, %j] : f64
  %stored = teal.present %a
  func.return %a, %stored : f64, i1
}

// A subscript that can leave the tensor is checked. Only a value other than the fill needs a choice.
// CHECK-LABEL: func.func @shifted
// CHECK:       sparse_tensor.locate %x[%twice] checked
// CHECK-NOT:   where
// CHECK:       sparse_tensor.locate %x[%twice] checked
// CHECK:       %[[INSIDE:.*]] = arith.cmpi ult, %twice
// CHECK:       teal.apply where(%[[INSIDE]], %{{.*}}, %one)
func.func @shifted(%x: tensor<?xf64, #sparse>, %i: index) -> (f64, f64) {
  %twice = arith.addi %i, %i : index
  %zero = teal.constant 0.0 : f64
  %one = teal.constant 1.0 : f64
  %a = teal.access %x[%twice] outside %zero : f64
  %b = teal.access %x[%twice] outside %one : f64
  func.return %a, %b : f64, f64
}

// A dense tensor needs no search.
// CHECK-LABEL: func.func @dense
// CHECK-NEXT:  teal.access %x[%i]
func.func @dense(%x: tensor<?xf64>, %i: index) -> f64 {
  %a = teal.access %x[%i] : f64
  func.return %a : f64
}
