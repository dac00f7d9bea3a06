// RUN: teal-opt -p loop-reuse-memory %s | filecheck %s

// CHECK-LABEL: func.func @spare(
// CHECK-NEXT:    %old = loop.allocate
// CHECK-NEXT:    loop.update assign %old[%n], %a
// CHECK-NEXT:    func.return
func.func @spare(%n: index, %a: f64) {
  %old = loop.allocate [%n] : memref<?xf64>
  %new = loop.copy %old
  loop.update assign %new[%n], %a
  func.return
}

// CHECK-LABEL: func.func @needed_later(
// CHECK:         %copy = loop.allocate
// CHECK:         loop.for "copy"
// CHECK:         loop.update assign %copy[%n], %a
// CHECK-NEXT:    loop.update assign %old[%n], %a
func.func @needed_later(%n: index, %a: f64) {
  %old = loop.allocate [%n] : memref<?xf64>
  %new = loop.copy %old
  loop.update assign %new[%n], %a
  loop.update assign %old[%n], %a
  func.return
}

// CHECK-LABEL: func.func @borrowed(
// CHECK:         loop.for "copy"
func.func @borrowed(%old: memref<?xf64>, %n: index, %a: f64) {
  %new = loop.copy %old
  loop.update assign %new[%n], %a
  func.return
}
