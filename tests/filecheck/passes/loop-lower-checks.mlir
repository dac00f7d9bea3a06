// RUN: teal-opt -p loop-lower-checks %s | filecheck %s

// A check branches to a block that returns its status. Checks with one status share it, and a true one vanishes.
// CHECK-LABEL: func.func @checks
// CHECK:       %[[ONE:.*]] = arith.constant 1 : i32
// CHECK:       cf.cond_br %first, ^{{\w+}}, ^[[FAIL:\w+]]
// CHECK:       cf.cond_br %second, ^{{\w+}}, ^[[FAIL]]
// CHECK-NOT:   cf.cond_br
// CHECK:       ^[[FAIL]]:
// CHECK-NEXT:    func.return %[[ONE]]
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
// CHECK:       ^[[FAIL]]:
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
func.func @result(%n: index, %ok: i32) -> i32 {
  %array = loop.allocate [%n] : memref<?xi32> {escapes}
  func.return %ok : i32
}
