// RUN: teal-opt %s | teal-opt | filecheck %s

func.func private @block(!tenlab.box<any>, !tenlab.box<any>) -> !tenlab.box<any>

func.func @all(%item: !tenlab.box<any>, %i: i32, %c: f64) {
  // CHECK: %v = tenlab.constant dense<[1.500000e+00, 2.000000e+00]> : tensor<2xf64> -> !tenlab.box<float, 1>
  %v = tenlab.constant dense<[1.5, 2.0]> : tensor<2xf64> -> !tenlab.box<float, 1>
  // CHECK: %text = tenlab.constant "hello" -> !tenlab.box<string>
  %text = tenlab.constant "hello" -> !tenlab.box<string>
  // CHECK: %nil = tenlab.constant -> !tenlab.box<nil>
  %nil = tenlab.constant -> !tenlab.box<nil>
  // CHECK: %tree = tenlab.variable "shared" "tree" : !tenlab.cell<!tenlab.box<nil | var>>
  %tree = tenlab.variable "shared" "tree" : !tenlab.cell<!tenlab.box<nil | var>>
  // CHECK: %empty = tenlab.cast ""(%nil) : !tenlab.box<nil | var>
  %empty = tenlab.cast ""(%nil) : !tenlab.box<nil | var>
  // CHECK: tenlab.store %empty, %tree
  tenlab.store %empty, %tree
  // CHECK: %root = tenlab.load %tree
  %root = tenlab.load %tree
  // CHECK: tenlab.retain %root
  tenlab.retain %root
  // CHECK: tenlab.release %root
  tenlab.release %root
  // CHECK: tenlab.clear %tree
  tenlab.clear %tree
  // CHECK: %dot = tenlab.apply "*"(%v, %v) : f64
  %dot = tenlab.apply "*"(%v, %v) : f64
  // CHECK: %part = tenlab.read "s"(%v, %i, %i, %i) : !tenlab.box<float, 1>
  %part = tenlab.read "s"(%v, %i, %i, %i) : !tenlab.box<float, 1>
  // CHECK: tenlab.write "i"(%v, %i) = %dot
  tenlab.write "i"(%v, %i) = %dot
  // CHECK: %total = tenlab.fused "sum"(%v, %c) : f64 {
  %total = tenlab.fused "sum"(%v, %c) : f64 {
  ^bb0(%entry: f64, %scalar: f64):
    %scaled = tenlab.apply ".*"(%entry, %scalar) : f64
    // CHECK: tenlab.yield %scaled
    tenlab.yield %scaled
  }
  // CHECK: %left, %right = tenlab.map [@block, @block](%item, %item)
  %left, %right = tenlab.map [@block, @block](%item, %item)
  // CHECK: tenlab.poll
  tenlab.poll
  func.return
}
