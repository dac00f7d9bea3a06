// RUN: teal-opt -p 'affine-loop-unroll{unroll-factor=2}' %s | filecheck %s

// CHECK-LABEL: func.func @rest
// CHECK-NEXT:  affine.for %i = 0 to {{.*}}floordiv 2{{.*}} step 2
// CHECK-NEXT:    affine.store %a, %y[%i]
// CHECK-NEXT:    %[[NEXT:\w+]] = affine.apply affine_map<(d0) -> ((d0 + 1))> (%i)
// CHECK-NEXT:    affine.store %a, %y[%[[NEXT]]]
// CHECK-NEXT:  }
// CHECK-NEXT:  affine.for {{.*}} = max {{.*}} to %n
func.func @rest(%y: memref<?xf64>, %a: f64, %n: index) {
  affine.for %i = 0 to %n {
    affine.store %a, %y[%i] : memref<?xf64>
  }
  func.return
}

// CHECK-LABEL: func.func @least_of_two
// CHECK-NEXT:  affine.for %i = 0 to min {{.*}} step 2
// CHECK-NEXT:    affine.if
// CHECK:         } else {
// CHECK-NEXT:      affine.for
func.func @least_of_two(%y: memref<?xf64>, %a: f64, %n: index) {
  affine.for %i = 0 to min affine_map<()[s0] -> (s0, 32)>()[%n] {
    affine.store %a, %y[%i] : memref<?xf64>
  }
  func.return
}
