// RUN: teal-opt --load %S/../../../passes/reciprocal.py -p use-reciprocals %s | filecheck %s

// A power of two, of either sign, has an exact reciprocal.
// CHECK-LABEL: func.func @exact
// CHECK-NEXT:  %[[FACTOR:.*]] = teal.constant -1.250000e-01 : f32
// CHECK-NEXT:  teal.apply mul(%a, %[[FACTOR]])
func.func @exact(%a: f32) -> f32 {
  %divisor = teal.constant -8.0 : f32
  %quotient = teal.apply div(%a, %divisor) : f32
  func.return %quotient : f32
}

// A third would be rounded, 0 has no reciprocal, and that of 2^-149 overflows.
// CHECK-LABEL:   func.func @inexact
// CHECK-COUNT-4: teal.apply div
func.func @inexact(%a: f32, %unknown: f32) -> f32 {
  %three = teal.constant 3.0 : f32
  %zero = teal.constant 0.0 : f32
  %tiny = teal.constant 1.401298e-45 : f32
  %0 = teal.apply div(%a, %three) : f32
  %1 = teal.apply div(%0, %zero) : f32
  %2 = teal.apply div(%1, %tiny) : f32
  %3 = teal.apply div(%2, %unknown) : f32
  func.return %3 : f32
}
