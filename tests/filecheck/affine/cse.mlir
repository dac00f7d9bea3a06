// RUN: teal-opt -p cse %s | filecheck %s

// A block reuses what its predecessor computed, but not what only one of its predecessors did.
// CHECK-LABEL: func.func @blocks
// CHECK:       %a = arith.addi
// CHECK-NOT:   arith.addi
// CHECK:       %c = arith.muli %a, %a
// CHECK:       %d = arith.muli %a, %a
func.func @blocks(%x: i64, %test: i1, %y: memref<i64>) -> i64 {
  %a = arith.addi %x, %x : i64
  cf.cond_br %test, ^side, ^join
^side:
  %b = arith.addi %x, %x : i64
  %c = arith.muli %b, %b : i64
  memref.store %c, %y[] : memref<i64>
  cf.br ^join
^join:
  %d = arith.muli %a, %a : i64
  func.return %d : i64
}
