// RUN: teal-opt -p loop-outline-blocks %s | filecheck %s
// RUN: teal-opt -p loop-outline-blocks,loop-bufferize %s | filecheck %s --check-prefix=MEMORY

// The branch passes on %now and %x, so its bodies own both. The loop owns what it carries, and borrows %x.
// CHECK-LABEL: func.func private @f.body0(
// CHECK-SAME:    teal.body = #builtin.int<2>
// CHECK-LABEL: func.func private @f.body1(
// CHECK-LABEL: func.func private @f.body2(%now: tensor<?xf64>,
// CHECK-SAME:    -> (i1, tensor<?xf64>) attributes {teal.body = #builtin.int<1>}
// CHECK:         loop.if [@f.body0, @f.body1] %go [%n](%now, %x)() : (tensor<?xf64>)
// CHECK-LABEL: func.func @f(
// CHECK:         loop.while [@f.body2] %go [%n](%x)(%go, %n, %x) : (tensor<?xf64>)

// MEMORY-LABEL: func.func private @f.body2(%now: memref<?xf64>,
// MEMORY-SAME:    -> (i32, i1, memref<?xf64>)
// MEMORY-LABEL: func.func @f(
// MEMORY:         %[[OWN:.*]] = loop.copy %x
// MEMORY:         loop.while [@f.body2] %{{.*}} [](%[[OWN]])
func.func @f(%x: tensor<?xf64>, %go: i1) -> i1 {
  %n = teal.extent %x[0]
  %last = teal.while ["last", "now"] %go (%now = %x) [%n] : (tensor<?xf64>) {
    %either = teal.if ["either"] %go [%n] : (tensor<?xf64>) {
      teal.next (%now)
    } else {
      teal.next (%x)
    }
    teal.next (%go, %either)
  }
  func.return %go : i1
}
