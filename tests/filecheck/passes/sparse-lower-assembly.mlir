// RUN: teal-opt -p sparse-lower-assembly %s | filecheck %s

#sparse = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 32, crdWidth = 32 }>

// The body runs twice: to count, without computing any value, and then to fill arrays of the exact size.
// Coordinates too wide for their 32 bits end the call first, with the status 4.
// CHECK-LABEL: func.func @count_then_fill
// CHECK:       loop.check %{{.*}} else 4
// CHECK:       loop.for "i"
// CHECK-NOT:     teal.apply sqrt
// CHECK:       %[[VALUES:.*]] = loop.allocate {{.*}} : memref<?xf64>
// CHECK:       loop.for "i"
// CHECK:         teal.apply sqrt
// CHECK:       sparse_tensor.pack [%n] (%{{\w+}}, %{{\w+}}, %[[VALUES]])
func.func @count_then_fill(%x: tensor<?xf64>, %n: index) -> tensor<?xf64, #sparse> {
  %c0 = arith.constant 0 : index
  %y = sparse_tensor.build assign %out[%n] unsorted 0 : tensor<?xf64, #sparse> {
    loop.for "i" %i = %c0 to %n {
      %a = teal.access %x[%i] : f64
      %root = teal.apply sqrt(%a) : f64
      sparse_tensor.append %out[%i], %root
    }
  }
  func.return %y : tensor<?xf64, #sparse>
}

// A dense workspace adds at the coordinate itself, and is drained in order by finding the set bits of a bitmap.
// CHECK-LABEL: func.func @dense_workspace
// CHECK-NOT:   sparse_tensor.workspace
// CHECK:       loop.update add %{{\w+}}[%j], %a
// CHECK:       math.cttz
// CHECK:       sparse_tensor.pack
func.func @dense_workspace(%a: f64, %j: index, %n: index) -> tensor<?xf64, #sparse> {
  %y = sparse_tensor.build add %out[%n] unsorted 0 : tensor<?xf64, #sparse> {
    sparse_tensor.workspace %fiber for %out[] depth 1 {
      sparse_tensor.append %fiber[%j], %a
    }
  }
  func.return %y : tensor<?xf64, #sparse>
}

// A hash table is sized by the longest fiber, and probes for a slot.
// CHECK-LABEL: func.func @hashed_workspace
// CHECK-NOT:   sparse_tensor.workspace
// CHECK:       %longest{{\w*}} = loop.allocate
// CHECK:       scf.while
// CHECK:       sparse_tensor.pack
func.func @hashed_workspace(%a: f64, %j: index, %n: index) -> tensor<?xf64, #sparse> {
  %y = sparse_tensor.build add %out[%n] unsorted 0 : tensor<?xf64, #sparse> {
    sparse_tensor.workspace %fiber for %out[] depth 0 {
      sparse_tensor.append %fiber[%j], %a
    }
  }
  func.return %y : tensor<?xf64, #sparse>
}
