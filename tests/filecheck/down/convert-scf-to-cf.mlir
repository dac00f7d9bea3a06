// RUN: teal-opt --pass convert-scf-to-cf %s | filecheck %s

// CHECK-LABEL: func.func @count
// CHECK-NEXT:   cf.br ^[[TEST:bb[0-9]+]](%start, %start : index, index)
// CHECK-NEXT: ^[[TEST]](%i: index, %sum: index):
// CHECK-NEXT:   %[[MORE:.*]] = arith.cmpi slt, %i, %stop : index
// CHECK-NEXT:   cf.cond_br %[[MORE]], ^[[BODY:bb[0-9]+]], ^[[AFTER:bb[0-9]+]](%sum : index)
// CHECK-NEXT: ^[[BODY]]:
// CHECK-NEXT:   %next = arith.addi %sum, %i : index
// CHECK-NEXT:   %[[FOLLOWING:.*]] = arith.addi %i, %step overflow<nsw> : index
// CHECK-NEXT:   cf.br ^[[TEST]](%[[FOLLOWING]], %next : index, index)
// CHECK-NEXT: ^[[AFTER]](%[[TOTAL:.*]]: index):
// CHECK-NEXT:   func.return %[[TOTAL]]
func.func @count(%start: index, %stop: index, %step: index) -> index {
  %total = scf.for %i = %start to %stop step %step iter_args(%sum = %start) -> (index) {
    %next = arith.addi %sum, %i : index
    scf.yield %next : index
  }
  func.return %total : index
}

// CHECK-LABEL: func.func @search
// CHECK:        cf.cond_br %more, ^body(%x : i32), ^[[AFTER:bb[0-9]+]](%x : i32)
// CHECK-NEXT: ^body(%y: i32):
// CHECK-NEXT:   cf.cond_br %fast, ^[[THEN:bb[0-9]+]], ^[[ELSE:bb[0-9]+]]
// CHECK:      ^[[ELSE]]:
// CHECK-NEXT:   cf.br ^{{.*}}(%limit : i32)
// CHECK:      ^[[AFTER]](
func.func @search(%start: i32, %limit: i32, %fast: i1) -> i32 {
  %found = scf.while (%x = %start) : (i32) -> i32 {
    %more = arith.cmpi slt, %x, %limit : i32
    scf.condition(%more) %x : i32
  } do {
  ^body(%y: i32):
    %next = scf.if %fast -> (i32) {
      %twice = arith.addi %y, %y : i32
      scf.yield %twice : i32
    } else {
      scf.yield %limit : i32
    }
    scf.yield %next : i32
  }
  func.return %found : i32
}
