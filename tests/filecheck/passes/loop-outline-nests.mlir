// RUN: teal-opt -p teal-to-loop,loop-outline-nests %s | filecheck %s
// RUN: teal-opt -p teal-to-loop,loop-outline-nests %s | teal-opt -p loop-bufferize | filecheck %s --check-prefix=MEMORY

// The factor differs, so it becomes an argument. The offset is the same, so it stays.
// CHECK-LABEL: func.func private @twice.nest0(%{{\w+}}: index, %{{\w+}}: tensor<?xf64>, %{{\w+}}: f64) -> tensor<?xf64>
// CHECK:         teal.constant 1.0
// CHECK-LABEL: func.func @twice(
// CHECK:         %[[TWO:.*]] = teal.constant 2.0
// CHECK-NEXT:    %[[Y:.*]] = loop.call @twice.nest0[%n](%n, %x, %[[TWO]])
// CHECK:         %[[THREE:.*]] = teal.constant 3.0
// CHECK-NEXT:    loop.call @twice.nest0[%n](%n, %[[Y]], %[[THREE]])

// MEMORY-LABEL: func.func private @twice.nest0(%{{\w+}}: memref<?xf64, strided<[1], offset: ?>>,
// MEMORY-SAME:    -> i32
// MEMORY-LABEL: func.func @twice(
// MEMORY:         loop.allocate
// MEMORY:         loop.call @twice.nest0[]({{.*}}) : ()
// MEMORY-NOT:     loop.allocate
// MEMORY:         loop.call @twice.nest0[]({{.*}}) : ()
func.func @twice(%x: tensor<?xf64>) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %a = teal.access %x[%i] : f64
    %factor = teal.constant 2.0 : f64
    %offset = teal.constant 1.0 : f64
    %b = teal.apply mul(%a, %factor) : f64
    %c = teal.apply add(%b, %offset) : f64
    teal.yield %c
  }
  %z = teal.compute "z" ("k" %k < %n) : tensor<?xf64> {
    %a = teal.access %y[%k] : f64
    %factor = teal.constant 3.0 : f64
    %offset = teal.constant 1.0 : f64
    %b = teal.apply mul(%a, %factor) : f64
    %c = teal.apply add(%b, %offset) : f64
    teal.yield %c
  }
  func.return %z : tensor<?xf64>
}

// A square is lowered differently from other powers, so these nests are not equal.
// CHECK-NOT:   @powers.nest
// CHECK-LABEL: func.func @powers(
// CHECK-NOT:     loop.call
func.func @powers(%x: tensor<?xf64>) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %a = teal.access %x[%i] : f64
    %exponent = teal.constant 2.0 : f64
    %b = teal.apply pow(%a, %exponent) : f64
    teal.yield %b
  }
  %z = teal.compute "z" ("i" %i < %n) : tensor<?xf64> {
    %a = teal.access %y[%i] : f64
    %exponent = teal.constant 1.5 : f64
    %b = teal.apply pow(%a, %exponent) : f64
    teal.yield %b
  }
  func.return %z : tensor<?xf64>
}
