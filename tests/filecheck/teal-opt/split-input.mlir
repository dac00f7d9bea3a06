// RUN: teal-opt --split-input-file --verify-diagnostics -p cse %s | filecheck %s
// RUN: not teal-opt --split-input-file %s 2>&1 | filecheck %s --check-prefix=FATAL

// CHECK-LABEL: func.func @twice
// CHECK:       %[[SUM:.*]] = arith.addf
// CHECK-NEXT:  arith.mulf %[[SUM]], %[[SUM]]
func.func @twice(%a: f64) -> f64 {
  %0 = arith.addf %a, %a : f64
  %1 = arith.addf %a, %a : f64
  %2 = arith.mulf %0, %1 : f64
  func.return %2 : f64
}

// -----

// An error counts lines from the top of the file, and the parts after it still run.
// CHECK: split-input.mlir:21:3: error: func.return
// FATAL-NOT: func.func @twice
// FATAL: split-input.mlir:21:3: error: func.return
func.func @wrong(%a: f64) -> i32 {
  func.return %a : f64
}

// -----

// CHECK: func.func private @last
func.func private @last()
