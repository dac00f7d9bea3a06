// RUN: teal-opt -p loop-share-scratchpad %s | filecheck %s
// RUN: sed 's/%c = loop.allocate \[%c8\]/%c = loop.allocate [%n]/' %s | not teal-opt -p loop-share-scratchpad 2>&1 | filecheck %s --check-prefix=OPEN

// %c takes the place of %a, which is no longer needed. The nest's own memory comes after all of them.
// CHECK:      teal.scratchpad_bytes = 2496
// CHECK:      %own = loop.allocate {{.*}} teal.offset = 1664
// CHECK:      %a = loop.allocate {{.*}}teal.symbol = "teal_scratchpad_f", teal.offset = 0
// CHECK:      %b = loop.allocate {{.*}} teal.offset = 832
// CHECK:      %c = loop.allocate {{.*}} teal.offset = 0
// CHECK:      llvm.mlir.global internal @teal_scratchpad_f

// OPEN: the size of this intermediate depends on the data
func.func private @f.nest0(%length: index, %from: memref<?xf64>, %to: memref<?xf64>) {
  %own = loop.allocate [%length] : memref<?xf64>
  func.return
}
func.func @f(%n: index) attributes {teal.embedded = "[0, []]"} {
  %c8 = arith.constant 8 : index
  %c100 = arith.constant 100 : index
  %a = loop.allocate [%c100] : memref<?xf64>
  %b = loop.allocate [%c100] : memref<?xf64>
  loop.call @f.nest0[](%c100, %a, %b) : ()
  %c = loop.allocate [%c8] : memref<?xf64>
  loop.call @f.nest0[](%c8, %b, %c) : ()
  func.return
}
