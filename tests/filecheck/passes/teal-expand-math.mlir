// RUN: teal-opt -p 'teal-expand-math{cpu=haswell}' %s | filecheck %s
// RUN: teal-opt -p 'teal-expand-math{cpu=nehalem}' %s | filecheck %s --check-prefix=NO-FMA

func.func @f(%x: vector<4xf64>, %y: f32) -> (vector<4xf64>, f32) {
  %a = math.exp %x : vector<4xf64>
  %b = math.exp %a : vector<4xf64>
  %c = math.sin %y : f32
  %d = math.sqrt %c : f32
  func.return %b, %d : vector<4xf64>, f32
}

// CHECK-LABEL: func.func @f
// CHECK-NEXT:    func.call @exp.4xf64(%x)
// CHECK-NEXT:    func.call @exp.4xf64(
// CHECK-NEXT:    func.call @sin.f32(%y)
// CHECK-NEXT:    math.sqrt

// Each function is defined once.
// CHECK:       func.func private @exp.4xf64({{.*}}alwaysinline
// CHECK:         math.fma
// CHECK-NOT:   @exp.4xf64

// Only a huge angle calls the long reduction.
// CHECK:       func.func private @sin.f32
// CHECK:         scf.if
// CHECK-NEXT:      func.call @reduced_from_afar.f32
// CHECK:       func.func private @reduced_from_afar.f32({{.*}}noinline

// NO-FMA:      math.exp %x
// NO-FMA:      math.sin %y
