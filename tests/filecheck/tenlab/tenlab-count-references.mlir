// RUN: teal-opt -p tenlab-count-references %s | filecheck %s

// CHECK-LABEL: @keep
// CHECK:      tenlab.retain %v
// CHECK-NEXT: tenlab.store %v, %x
// CHECK-NEXT: %same = tenlab.load %x
// CHECK-NEXT: %negated = tenlab.apply "neg"(%same)
// CHECK-NEXT: %doubled = tenlab.apply "+"(%negated, %negated)
// CHECK-NEXT: tenlab.release %negated
// CHECK-NEXT: tenlab.clear %x
// CHECK-NEXT: func.return %doubled
func.func @keep(%v: !tenlab.box<int, 1>) -> !tenlab.box<int, 1> {
  %x = tenlab.variable "local" "x" : !tenlab.cell<!tenlab.box<int, 1>>
  tenlab.store %v, %x
  %same = tenlab.load %x
  %negated = tenlab.apply "neg"(%same) : !tenlab.box<int, 1>
  %doubled = tenlab.apply "+"(%negated, %negated) : !tenlab.box<int, 1>
  func.return %doubled : !tenlab.box<int, 1>
}

// The callee may assign to an outer variable, which would free the argument.
// CHECK-LABEL: @lend
// CHECK:      tenlab.retain %lent
// CHECK-NEXT: %kept = func.call @keep(%lent)
// CHECK-DAG:  tenlab.release %kept
// CHECK-DAG:  tenlab.release %lent
// CHECK-NEXT: func.return
func.func @lend() {
  %g = tenlab.variable "outer" "g" : !tenlab.cell<!tenlab.box<int, 1>>
  %lent = tenlab.load %g
  %kept = func.call @keep(%lent) : (!tenlab.box<int, 1>) -> !tenlab.box<int, 1>
  func.return
}
