// RUN: teal-opt %s | filecheck %s
// RUN: teal-opt %s | teal-opt | filecheck %s
// Every op prints as it is written, and what is printed parses back.

func.func @statement(%A: tensor<?x?xf64>, %x: tensor<?xf64>) -> tensor<?xf64> {
  // CHECK: %m = teal.extent %A[0]
  %m = teal.extent %A[0]
  // CHECK: %n = teal.extent %A[1]
  %n = teal.extent %A[1]
  // CHECK: teal.require eq %m, %n
  teal.require eq %m, %n
  // CHECK: %zero = teal.constant 0.000000e+00 : f64
  %zero = teal.constant 0.000000e+00 : f64
  // CHECK: %y = teal.compute "y" ("i" %i < %m) : tensor<?xf64> attributes {steps = "unroll(i, 2)"} {
  %y = teal.compute "y" ("i" %i < %m) : tensor<?xf64> attributes {steps = "unroll(i, 2)"} {
    // CHECK: %sum = teal.reduce "add" ("j" %j < %n, "k" %k < %n) : f64 {
    %sum = teal.reduce "add" ("j" %j < %n, "k" %k < %n) : f64 {
      // CHECK: %a = teal.access %A[%i, %j] : f64
      %a = teal.access %A[%i, %j] : f64
      %next = arith.addi %j, %k : index
      // CHECK: %b = teal.access %x[%next] outside %zero : f64
      %b = teal.access %x[%next] outside %zero : f64
      // CHECK: %product = teal.apply mul(%a, %b) : f64
      %product = teal.apply mul(%a, %b) : f64
      // CHECK: %wide = teal.pair (%a, %b)
      %wide = teal.pair (%a, %b)
      // CHECK: %low = teal.half %wide[1]
      %low = teal.half %wide[1]
      // CHECK: %stored = teal.present %a
      %stored = teal.present %a
      // CHECK: teal.yield %product if %stored else %zero
      teal.yield %product if %stored else %zero
    }
    // CHECK: teal.yield %sum
    teal.yield %sum
  }
  func.return %y : tensor<?xf64>
}

func.func @constants() {
  // CHECK: %yes = teal.constant true
  %yes = teal.constant true
  // CHECK: %byte = teal.constant 255 : ui8
  %byte = teal.constant 255 : ui8
  // CHECK: %unit = teal.constant [0.000000e+00 : f32, 1.000000e+00 : f32]
  %unit = teal.constant [0.000000e+00 : f32, 1.000000e+00 : f32]
  func.return
}

// A name need not be ASCII.
func.func @names(%a: f64) {
  // CHECK: %alpha = teal.compute "\CE\B1" () : f64 {
  %alpha = teal.compute "\CE\B1" () : f64 {
    // CHECK: teal.yield %a
    teal.yield %a
  }
  func.return
}


func.func @whole(%x: tensor<?xf64>, %go: i1, %worst: ui64) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  // CHECK: teal.check 0 "x"[0] %worst, %n
  teal.check 0 "x"[0] %worst, %n
  // CHECK: %s = teal.update "s" ("i" %i < %n) from %x : tensor<?xf64> attributes {sweeps = "i down"} {
  %s = teal.update "s" ("i" %i < %n) from %x : tensor<?xf64> attributes {sweeps = "i down"} {
    // CHECK: %now = teal.so_far [%i] : tensor<?xf64>
    %now = teal.so_far [%i] : tensor<?xf64>
    %own = teal.access %now[%i] : f64
    teal.yield %own
  }
  // CHECK: %last = teal.while ["last", "carried"] %go (%carried = %s) [%n] : (tensor<?xf64>) {
  %last = teal.while ["last", "carried"] %go (%carried = %s) [%n] : (tensor<?xf64>) {
    // CHECK: %either = teal.if ["either"] %go [%n] : (tensor<?xf64>) {
    %either = teal.if ["either"] %go [%n] : (tensor<?xf64>) {
      teal.next (%carried)
    // CHECK: } else {
    } else {
      teal.next (%x)
    }
    // CHECK: teal.next (%go, %either)
    teal.next (%go, %either)
  }
  func.return %last : tensor<?xf64>
}
