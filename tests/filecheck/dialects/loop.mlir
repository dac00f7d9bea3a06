// RUN: teal-opt %s | filecheck %s
// RUN: teal-opt %s | teal-opt | filecheck %s
// Every op prints as it is written, and what is printed parses back.

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

func.func @on_tensors(%A: tensor<?x?xf64, #csr>, %zero: f64, %from: index, %n: index) -> tensor<?xf64> {
  // CHECK: %y = loop.buffer "y" %out[%n] = %zero : tensor<?xf64> attributes {overwritten} {
  %y = loop.buffer "y" %out[%n] = %zero : tensor<?xf64> attributes {overwritten} {
    // CHECK: loop.for "i" %i = %from to %n step 2 attributes {unroll = 4 : i64} {
    loop.for "i" %i = %from to %n step 2 attributes {unroll = 4 : i64} {
      %row = sparse_tensor.locate %A[%i]
      %columns = sparse_tensor.fiber %row scale 1 offset %from
      // CHECK: loop.for "j" %j = %from to %n in %columns with (%entry = %columns) {
      loop.for "j" %j = %from to %n in %columns with (%entry = %columns) {
        %a = sparse_tensor.value %entry : f64
        %stored = sparse_tensor.stored %entry
        // CHECK: loop.update add %out[%i], %a if %stored
        loop.update add %out[%i], %a if %stored
      }
    }
  }
  func.return %y : tensor<?xf64>
}

func.func @on_memory(%x: memref<?xf64>, %ok: i1, %zero: f64, %workers: index, %n: index) {
  // CHECK: loop.check %ok else 1
  loop.check %ok else 1
  // CHECK: %y = loop.allocate [%n] : memref<?xf64> {escapes}
  %y = loop.allocate [%n] : memref<?xf64> {escapes}
  // CHECK: loop.parallel %worker < %workers, %chunk < %n {
  loop.parallel %worker < %workers, %chunk < %n {
    // CHECK: %a = loop.read %x[%chunk] if %ok else %zero
    %a = loop.read %x[%chunk] if %ok else %zero
    // CHECK: loop.update assign %y[%chunk], %a
    loop.update assign %y[%chunk], %a
  }
  func.return
}

// CHECK-LABEL: func.func @calls
// CHECK: %y = loop.call @nest[%n](%x, %n) : (tensor<?xf64>)
func.func @calls(%x: tensor<?xf64>, %n: index) {
  %y = loop.call @nest[%n](%x, %n) : (tensor<?xf64>)
  func.return
}


func.func @blocks(%array: memref<?xf64>, %go: i1, %n: index) {
  // CHECK: %own = loop.copy %array
  %own = loop.copy %array
  // CHECK: %last = loop.while [@body] %go [](%own)(%n) : (memref<?xf64>)
  %last = loop.while [@body] %go [](%own)(%n) : (memref<?xf64>)
  // CHECK: %either = loop.if [@first, @second] %go [](%last)(%n) : (memref<?xf64>)
  %either = loop.if [@first, @second] %go [](%last)(%n) : (memref<?xf64>)
  func.return
}
