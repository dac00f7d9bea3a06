// RUN: teal-opt --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK: error: teal.extent: expected a dimension below 1
func.func @f(%x: tensor<?xf64>) {
  %0 = teal.extent %x[1]
  func.return
}

// -----

// CHECK: error: teal.require: expected the relation eq or lt
func.func @f(%n: index) {
  teal.require gt %n, %n
  func.return
}

// -----

// CHECK: error: expected a constant of one of TEAL's dtypes
func.func @f() {
  %0 = teal.constant 1.0 : f16
  func.return
}

// -----

// CHECK: error: teal.access: expected 1 subscripts
func.func @f(%x: tensor<?xf64>, %n: index) {
  %0 = teal.access %x[%n, %n] : f64
  func.return
}

// -----

// CHECK: error: teal.access: expected f64 entries
func.func @f(%x: tensor<?xf64>, %k: i32, %n: index) {
  %0 = teal.access %x[%n] outside %k : f64
  func.return
}

// -----

// CHECK: error: teal.apply: unknown operator nosuch
func.func @f(%a: f64) {
  %0 = teal.apply nosuch(%a) : f64
  func.return
}

// -----

// CHECK: error: teal.apply: div takes 2 operands
func.func @f(%a: f64) {
  %0 = teal.apply div(%a, %a, %a) : f64
  func.return
}

// -----

// CHECK: error: teal.apply: the operands of add differ in type
func.func @f(%a: f64, %k: i32) {
  %0 = teal.apply add(%a, %k) : f64
  func.return
}

// -----

// CHECK: error: teal.apply: sqrt is not defined on i32
func.func @f(%k: i32) {
  %0 = teal.apply sqrt(%k) : i32
  func.return
}

// -----

// CHECK: error: teal.apply: where takes an i1 first
func.func @f(%a: f64) {
  %0 = teal.apply where(%a, %a, %a) : f64
  func.return
}

// -----

// CHECK: error: teal.apply: expected a result of type bool
func.func @f(%a: f64) {
  %0 = teal.apply lt(%a, %a) : f64
  func.return
}

// -----

// CHECK: error: teal.present: expected a result of teal.access
func.func @f(%a: f64) {
  %0 = teal.present %a
  func.return
}

// -----

// CHECK: error: teal.yield: expected a value of type f64
func.func @f(%k: i32) {
  %0 = teal.compute "y" () : f64 {
    teal.yield %k
  }
  func.return
}

// -----

// CHECK: error: teal.yield: expected both `if` and `else`, or neither
func.func @f(%a: f64, %ok: i1) {
  %0 = teal.compute "y" () : f64 {
    teal.yield %a if %ok
  }
  func.return
}

// -----

// CHECK: error: teal.compute: expected 2 indices
func.func @f(%a: f64, %n: index) {
  %0 = teal.compute "y" ("i" %i < %n) : tensor<?x?xf64> {
    teal.yield %a
  }
  func.return
}

// -----

// CHECK: error: teal.compute: expected a scalar for order 0
func.func @f(%a: f64) {
  %0 = teal.compute "y" () : tensor<f64> {
    teal.yield %a
  }
  func.return
}

// -----

// CHECK: error: teal.reduce: div is not an operator with an identity
func.func @f(%a: f64, %n: index) {
  %0 = teal.reduce "div" ("i" %i < %n) : f64 {
    teal.yield %a
  }
  func.return
}

// -----

// CHECK: error: teal.reduce: expected at least one index
func.func @f(%a: f64) {
  %0 = teal.reduce "add" () : f64 {
    teal.yield %a
  }
  func.return
}
