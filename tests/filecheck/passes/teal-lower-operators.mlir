// RUN: teal-opt -p teal-lower-operators %s | filecheck %s

// An operator of many operands becomes a chain, and a small power a product.
// CHECK-LABEL: func.func @reals
// CHECK-NEXT:  %[[PAIR:.*]] = arith.addf %a, %b
// CHECK-NEXT:  %[[SUM:.*]] = arith.addf %[[PAIR]], %a
// CHECK-NEXT:  %[[SQUARE:.*]] = arith.mulf %[[SUM]], %[[SUM]]
// CHECK-NEXT:  math.sqrt %[[SQUARE]]
func.func @reals(%a: f64, %b: f64) -> f64 {
  %two = teal.constant 2.0 : f64
  %sum = teal.apply add(%a, %b, %a) : f64
  %square = teal.apply pow(%sum, %two) : f64
  %root = teal.apply sqrt(%square) : f64
  func.return %root : f64
}

// Integers lose their sign, which moves into the ops.
// CHECK-LABEL: func.func @signs
// CHECK-NEXT:  arith.cmpi slt, %a, %b : i8
// CHECK-NEXT:  arith.cmpi ult, %a, %b : i8
// CHECK-NEXT:  arith.uitofp %a : i8 to f32
func.func @signs(%a: i8, %b: i8) -> (i1, i1, f32) {
  %signed = teal.apply lt(%a, %b) : i1
  %u = teal.apply cast(%a) : ui8
  %v = teal.apply cast(%b) : ui8
  %unsigned = teal.apply lt(%u, %v) : i1
  %real = teal.apply cast(%u) : f32
  func.return %signed, %unsigned, %real : i1, i1, f32
}

// A complex sum is the sums of its parts.
// CHECK-LABEL:   func.func @complex
// CHECK-COUNT-2: arith.addf {{.*}} : f32
// CHECK-NOT:     teal.
func.func @complex(%a: complex<f32>, %b: complex<f32>) -> complex<f32> {
  %sum = teal.apply add(%a, %b) : complex<f32>
  func.return %sum : complex<f32>
}

// A mask that has turned out true costs nothing.
// CHECK-LABEL: func.func @always
// CHECK-NEXT:  loop.update assign %y[], %a
func.func @always(%y: memref<f64>, %a: f64, %b: f64) {
  %true = teal.constant true
  %chosen = teal.apply where(%true, %a, %b) : f64
  scf.if %true {
    loop.update assign %y[], %chosen
  }
  func.return
}
