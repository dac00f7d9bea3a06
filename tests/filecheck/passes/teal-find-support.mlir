// RUN: teal-opt -p teal-find-support %s | filecheck %s

#sparse = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 32, crdWidth = 32 }>

// A product matters only where its sparse factor is stored. Elsewhere it is 0, even if the other is infinite.
// CHECK-LABEL: func.func @product
// CHECK:       %[[A:.*]] = teal.access %arg0
// CHECK-DAG:   %[[STORED:.*]] = teal.present %[[A]]
// CHECK-DAG:   %[[PRODUCT:.*]] = teal.apply mul
// CHECK-DAG:   %[[ZERO:.*]] = teal.constant 0.0
// CHECK:       %[[VALUE:.*]] = teal.apply where(%[[STORED]], %[[PRODUCT]], %[[ZERO]])
// CHECK:       teal.yield %[[VALUE]] if %[[STORED]] else %[[ZERO]]
func.func @product(%x: tensor<?xf64, #sparse>, %z: tensor<?xf64>) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %a = teal.access %x[%i] : f64
    %b = teal.access %z[%i] : f64
    %product = teal.apply mul(%a, %b) : f64
    teal.yield %product
  }
  func.return %y : tensor<?xf64>
}

// A sum matters where either term is stored.
// CHECK-LABEL: func.func @sum
// CHECK:       %[[FIRST:.*]] = teal.present
// CHECK:       %[[SECOND:.*]] = teal.present
// CHECK:       %[[EITHER:.*]] = teal.apply or(%[[FIRST]], %[[SECOND]])
// CHECK:       teal.yield %{{.*}} if %[[EITHER]] else
func.func @sum(%x: tensor<?xf64, #sparse>, %z: tensor<?xf64, #sparse>) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %a = teal.access %x[%i] : f64
    %b = teal.access %z[%i] : f64
    %sum = teal.apply add(%a, %b) : f64
    teal.yield %sum
  }
  func.return %y : tensor<?xf64>
}

// Where nothing is stored, the value is that of the body at the fill: exp(0) is 1.
// CHECK-LABEL: func.func @exponential
// CHECK:       %[[ONE:.*]] = teal.constant 1.0
// CHECK:       teal.yield %{{.*}} if %{{.*}} else %[[ONE]]
func.func @exponential(%x: tensor<?xf64, #sparse>) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %a = teal.access %x[%i] : f64
    %power = teal.apply exp(%a) : f64
    teal.yield %power
  }
  func.return %y : tensor<?xf64>
}

// A dense body matters everywhere, so it gets no mask.
// CHECK-LABEL: func.func @dense
// CHECK:       teal.yield %{{\w+$}}
func.func @dense(%x: tensor<?xf64>) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %a = teal.access %x[%i] : f64
    teal.yield %a
  }
  func.return %y : tensor<?xf64>
}
