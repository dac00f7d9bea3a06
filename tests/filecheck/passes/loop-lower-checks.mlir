// RUN: teal-opt -p loop-lower-checks %s | filecheck %s

// A check branches to a block that returns its status, and a true one vanishes.
// CHECK-LABEL: func.func @checks
// CHECK:       %[[ONE:.*]] = arith.constant 1 : i32
// CHECK:       cf.cond_br %first, ^{{\w+}}, ^[[FAIL:\w+]](%[[ONE]] : i32)
// CHECK:       cf.cond_br %second, ^{{\w+}}, ^[[FAIL]](%[[ONE]] : i32)
// CHECK-NOT:   cf.cond_br
// CHECK:       ^[[FAIL]](%[[STATUS:\w+]]: i32):
// CHECK-NEXT:    func.return %[[STATUS]]
func.func @checks(%first: i1, %second: i1, %ok: i32) -> i32 {
  %true = arith.constant true
  loop.check %first else 1
  loop.check %second else 1
  loop.check %true else 2
  func.return %ok : i32
}

// Memory is freed after its last use, and by every check that fails before then.
// CHECK-LABEL: func.func @scratch
// CHECK:       %[[ARRAY:.*]] = memref.alloc(%n)
// CHECK:       cf.cond_br %fits, ^{{\w+}}, ^[[FAIL:\w+]]
// CHECK:       memref.store %ok, %[[ARRAY]]
// CHECK-NEXT:  memref.dealloc %[[ARRAY]]
// CHECK:       ^[[FAIL]](%{{\w+}}: i32):
// CHECK-NEXT:    memref.dealloc %[[ARRAY]]
func.func @scratch(%n: index, %i: index, %fits: i1, %ok: i32) -> i32 {
  %array = loop.allocate [%n] : memref<?xi32>
  loop.check %fits else 4
  memref.store %ok, %array[%i] : memref<?xi32>
  func.return %ok : i32
}

// Memory that escapes is the caller's to free, unless the call fails.
// CHECK-LABEL: func.func @result
// CHECK:       %[[ARRAY:.*]] = memref.alloc(%n) : memref
// CHECK-NOT:   memref.dealloc
// CHECK:       func.return %ok
// CHECK:       memref.dealloc %[[ARRAY]]
func.func @result(%n: index, %fits: i1, %ok: i32) -> i32 {
  %array = loop.allocate [%n] : memref<?xi32> {escapes}
  loop.check %fits else 4
  func.return %ok : i32
}

// A nest's status is passed on, and the arrays that it returns are freed like any others.
// CHECK-LABEL: func.func @caller
// CHECK:       %[[STATUS:\w+]], %array = func.call @nest(%n)
// CHECK:       cf.cond_br %{{\w+}}, ^{{\w+}}, ^{{\w+}}(%[[STATUS]] : i32)
// CHECK:       memref.store %ok, %array
// CHECK-NEXT:  memref.dealloc %array
func.func @caller(%n: index, %ok: i32) -> i32 {
  %array = loop.call @nest[](%n) : (memref<?xi32>)
  memref.store %ok, %array[%n] : memref<?xi32>
  func.return %ok : i32
}
func.func private @nest(index) -> (i32, memref<?xi32>)
