// RUN: teal-opt -p loop-bufferize %s | filecheck %s

#sparse = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 32, crdWidth = 32 }>

// The result becomes the first argument, and the function returns a status: 2 for a last stride other than 1,
// and 1 for extents that disagree. A temporary gets memory of its own, and is filled unless it is overwritten.
// CHECK-LABEL: func.func @through_a_temporary
// CHECK-SAME:  (%y: memref<?xf64, {{.*}}>, %x: memref<?xf64, {{.*}}>) -> i32
// CHECK-SAME:  llvm.emit_c_interface
// CHECK:       loop.check %{{.*}} else 2
// CHECK:       loop.check %{{.*}} else 1
// CHECK:       %[[T:.*]] = loop.allocate
// CHECK:       loop.for "fill"
// CHECK-NEXT:    loop.update assign %[[T]][%{{.*}}], %zero
// CHECK-NOT:   loop.for "fill"
// CHECK:       loop.for "k"
// CHECK-NEXT:    %[[ENTRY:.*]] = memref.load %[[T]][%k]
// CHECK-NEXT:    loop.update assign %y{{\w*}}[%k], %[[ENTRY]]
func.func @through_a_temporary(%x: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %zero = teal.constant 0.0 : f64
  %n = teal.extent %x[0]
  %t = loop.buffer "t" %sum[%n] = %zero : tensor<?xf64> {
    loop.for "i" %i = %c0 to %n {
      %a = teal.access %x[%i] : f64
      loop.update add %sum[%i], %a
    }
  }
  %y = loop.buffer "y" %out[%n] = %zero : tensor<?xf64> attributes {overwritten} {
    loop.for "k" %k = %c0 to %n {
      %b = teal.access %t[%k] : f64
      loop.update assign %out[%k], %b
    }
  }
  func.return %y : tensor<?xf64>
}

// A sparse operand is its extents and then its arrays. A scalar result is a memref of rank 0.
// CHECK-LABEL: func.func @first_value
// CHECK-SAME:  : memref<f64{{.*}}: memref<?xindex>, %{{\w+}}: memref<?xi32>, %{{\w+}}: memref<?xi32>, %[[VALUES:\w+]]: memref<?xf64>)
// CHECK:       memref.load %[[VALUES]][%c0]
func.func @first_value(%x: tensor<?xf64, #sparse>) -> f64 {
  %c0 = arith.constant 0 : index
  %values = sparse_tensor.array %x[2]
  %a = memref.load %values[%c0] : memref<?xf64>
  func.return %a : f64
}

// A read that can leave the tensor is guarded.
// CHECK-LABEL: func.func @guarded
// CHECK:       %[[INSIDE:.*]] = arith.cmpi ult, %c9
// CHECK:       loop.read %x{{\w*}}[%c9] if %[[INSIDE]] else %zero
func.func @guarded(%x: tensor<?xf64>) -> f64 {
  %c9 = arith.constant 9 : index
  %zero = teal.constant 0.0 : f64
  %a = teal.access %x[%c9] outside %zero : f64
  func.return %a : f64
}

// A function with neither tensors nor a signature keeps its own convention.
// CHECK-LABEL: func.func @plain(%a: f64) -> f64
func.func @plain(%a: f64) -> f64 {
  func.return %a : f64
}
