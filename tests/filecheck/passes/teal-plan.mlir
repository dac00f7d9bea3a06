// RUN: teal-opt -p 'teal-plan{cpu=haswell threads=true}' %s | filecheck %s
// RUN: teal-opt -p 'teal-plan{cpu=haswell schedule=none}' %s | filecheck %s --check-prefix=PLAIN

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

// Two products with a vector cost less than one product of matrices, so the sum over k gets a nest of its own.
// CHECK-LABEL: func.func @chain
// CHECK:       %[[T:.*]] = teal.compute "T1" ("j"
// CHECK:         teal.reduce "add" ("k"
// CHECK:       teal.compute "y" ("i"
// CHECK:         teal.reduce "add" ("j"
// CHECK:           teal.access %[[T]][

// The schedule `none` keeps the statement as it is written.
// PLAIN-LABEL: func.func @chain
// PLAIN-NOT:   "T1"
// PLAIN:       teal.compute "y" {{.*}}steps = ""
func.func @chain(%A: tensor<?x?xf64>, %B: tensor<?x?xf64>, %x: tensor<?xf64>) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %sum = teal.reduce "add" ("j" %j < %n, "k" %k < %n) : f64 {
      %a = teal.access %A[%i, %j] : f64
      %b = teal.access %B[%j, %k] : f64
      %c = teal.access %x[%k] : f64
      %product = teal.apply mul(%a, %b, %c) : f64
      teal.yield %product
    }
    teal.yield %sum
  }
  func.return %y : tensor<?xf64>
}

// The loops follow the levels of a sparse operand. A function without a signature gets one.
// CHECK-LABEL: func.func @column_sums
// CHECK-SAME:  teal.signature = "1; y: f64[arg0.1] <- arg0: f64[arg0.0, arg0.1] csr"
// CHECK:       teal.compute "y" {{.*}}steps = "reorder(i, j){{.*}}parallelize(i)
func.func @column_sums(%A: tensor<?x?xf64, #csr>) -> tensor<?xf64> {
  %m = teal.extent %A[0]
  %n = teal.extent %A[1]
  %y = teal.compute "y" ("j" %j < %n) : tensor<?xf64> {
    %sum = teal.reduce "add" ("i" %i < %m) : f64 {
      %a = teal.access %A[%i, %j] : f64
      teal.yield %a
    }
    teal.yield %sum
  }
  func.return %y : tensor<?xf64>
}

// The user's steps move from the function to their statement.
// CHECK-LABEL: func.func @scheduled
// CHECK-NOT:   teal.schedule
// CHECK:       teal.compute "y" {{.*}}steps = "{{.*}}unroll(i, 3)
func.func @scheduled(%x: tensor<?xf64>) -> tensor<?xf64> attributes {teal.schedule = "unroll(i, 3)"} {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> {
    %a = teal.access %x[%i] : f64
    teal.yield %a
  }
  func.return %y : tensor<?xf64>
}

// A function whose statements have steps is left alone.
// CHECK-LABEL: func.func @planned
// CHECK:       teal.compute "y" {{.*}}steps = ""
func.func @planned(%x: tensor<?xf64>) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> attributes {steps = ""} {
    %a = teal.access %x[%i] : f64
    teal.yield %a
  }
  func.return %y : tensor<?xf64>
}
