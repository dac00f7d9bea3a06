// RUN: teal-opt --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK: expected an int scalar, found f64; cast it first
func.func @mixed(%n: i32, %x: f64) {
  %sum = tenlab.apply "+"(%n, %x) : i32
  func.return
}

// -----

// CHECK: expected a float scalar as the result
func.func @quotient(%n: i32) {
  %quotient = tenlab.apply "/"(%n, %n) : i32
  func.return
}

// -----

// CHECK: unknown operation sqrt
func.func @unknown(%x: f64) {
  %root = tenlab.apply "sqrt"(%x) : f64
  func.return
}

// -----

// CHECK: expected three operands for a slice
func.func @slice(%v: !tenlab.box<int, 1>, %n: i32) {
  %part = tenlab.read "s"(%v, %n) : !tenlab.box<int, 1>
  func.return
}

// -----

// CHECK: expected i32 for this cell
func.func @cell(%x: f64) {
  %n = tenlab.variable "local" "n" : !tenlab.cell<i32>
  tenlab.store %x, %n
  func.return
}
