// RUN: teal-opt -p tenlab-fuse %s | filecheck %s

// CHECK-LABEL: @error
// CHECK:      %[[P:.*]] = tenlab.apply "'*"(%X, %w)
// CHECK-NEXT: tenlab.fused "sum"(%[[P]], %y) : f64 {
// CHECK:        tenlab.apply "-"
// CHECK-NEXT:   tenlab.apply "square"
// CHECK-NEXT:   tenlab.yield
func.func @error(%X: !tenlab.box<float, 2>, %w: !tenlab.box<float, 1>, %y: !tenlab.box<float, 1>) -> f64 {
  %two = arith.constant 2 : i32
  %T = tenlab.apply "'"(%X) : !tenlab.box<float, 2>
  %p = tenlab.apply "*"(%T, %w) : !tenlab.box<float, 1>
  %r = tenlab.apply "-"(%p, %y) : !tenlab.box<float, 1>
  %q = tenlab.apply ".^"(%r, %two) : !tenlab.box<float, 1>
  %s = tenlab.apply "sum"(%q) : f64
  func.return %s : f64
}

// The call may change %v, so the negation stays before it.
// CHECK-LABEL: @call
// CHECK: tenlab.fused ""(%v)
// CHECK: func.call
// CHECK: tenlab.fused "sum"
func.func @call(%v: !tenlab.box<int, 1>) -> i32 {
  %n = tenlab.apply "neg"(%v) : !tenlab.box<int, 1>
  %c = func.call @call(%v) : (!tenlab.box<int, 1>) -> i32
  %s = tenlab.apply "sum"(%n) : i32
  func.return %s : i32
}

// CHECK-LABEL: @unknown
// CHECK-NOT: tenlab.fused
func.func @unknown(%v: !tenlab.box<int | float>) {
  %n = tenlab.apply "neg"(%v) : !tenlab.box<int | float>
  func.return
}
