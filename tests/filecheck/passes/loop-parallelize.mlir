// RUN: teal-opt -p loop-parallelize %s | filecheck %s
// RUN: teal-opt -p 'loop-parallelize{threads=false}' %s | filecheck %s --check-prefix=SERIAL

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

// Without threads, the marks are dropped.
// SERIAL:     func.func @rows
// SERIAL-NOT: parallel

// Chunks hold about equal numbers of a sparse operand's entries. The workers are counted at run time.
// CHECK-LABEL: func.func @rows
// CHECK:       func.call @teal_get_num_threads
// CHECK:       loop.parallel %worker < %workers, %chunk < %[[CHUNKS:\w+]]
// CHECK:         sparse_tensor.split %A at %chunk of %[[CHUNKS]]
// CHECK:         %[[NEXT:.*]] = arith.addi %chunk, %c1
// CHECK:         sparse_tensor.split %A at %[[NEXT]] of %[[CHUNKS]]
// CHECK:         loop.for "i"
func.func @rows(%A: tensor<?x?xf64, #csr>, %n: index) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %zero = teal.constant 0.0 : f64
  %y = loop.buffer "y" %out[%n] = %zero : tensor<?xf64> {
    loop.for "i" %i = %c0 to %n attributes {parallel} {
      %a = teal.access %A[%i, %i] : f64
      loop.update assign %out[%i], %a
    }
  }
  func.return %y : tensor<?xf64>
}

// In a parallel reduction each chunk has its own copy of the target, and the copies are added in order.
// CHECK-LABEL: func.func @column_sums
// CHECK:       %[[COPIES:.*]] = loop.buffer "copies" %[[COPY:\w+]][%workers, %n]
// CHECK:         loop.parallel
// CHECK-NOT:       sparse_tensor.split
// CHECK:           loop.update add %[[COPY]][%chunk, %j], %a
// CHECK:       loop.for "copy" %copy = %c0 to %workers
// CHECK-NEXT:    teal.access %[[COPIES]][%copy, %[[J:\w+]]]
// CHECK:       loop.update assign %out[%[[J]]]
func.func @column_sums(%A: tensor<?x?xf64>, %n: index) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %zero = teal.constant 0.0 : f64
  %y = loop.buffer "y" %out[%n] = %zero : tensor<?xf64> {
    loop.for "i" %i = %c0 to %n attributes {parallel, reduction} {
      loop.for "j" %j = %c0 to %n {
        %a = teal.access %A[%i, %j] : f64
        loop.update add %out[%j], %a
      }
    }
  }
  func.return %y : tensor<?xf64>
}
