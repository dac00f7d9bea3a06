// RUN: teal-opt -p teal-lower-pairs %s | filecheck %s

// CHECK-LABEL: func.func @swap
// CHECK:       %[[DOUBLES:.*]] = vector.bitcast %wide : vector<2xi128> to vector<4xf64>
// CHECK:       %[[LOW:.*]] = vector.shuffle %[[DOUBLES]], %[[DOUBLES]] [1, 3]
// CHECK:       %[[BOTH:.*]] = vector.shuffle %[[LOW]], %other [0, 2, 1, 3]
// CHECK:       vector.bitcast %[[BOTH]] : vector<4xf64> to vector<2xi128>
func.func @swap(%wide: vector<2xi128>, %other: vector<2xf64>) -> vector<2xi128> {
  %low = teal.half %wide[1]
  %pair = teal.pair (%low, %other)
  func.return %pair : vector<2xi128>
}
