// RUN: teal-opt -p 'teal-to-llvm{cpu=haswell}' %s | filecheck %s
// RUN: teal-opt -p 'teal-to-affine{cpu=haswell}' %s | teal-opt -p 'teal-to-llvm{cpu=haswell}' | filecheck %s
// RUN: teal-opt -p 'teal-plan{cpu=haswell},teal-find-support,teal-to-loop' %s \
// RUN:   | teal-opt -p 'teal-to-llvm{cpu=haswell}' | filecheck %s
// RUN: teal-opt -p 'teal-to-llvm{cpu=haswell}' %s | mlir-translate --mlir-to-llvmir | filecheck %s --check-prefix=LLVM

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), posWidth = 32, crdWidth = 32 }>

// From any stage, only the llvm dialect is left, with the entry that C calls.
// CHECK-NOT: {{ (teal|loop|sparse_tensor|affine|scf|cf|arith|math|memref|vector|func)\.}}
// CHECK:     llvm.func @_mlir_ciface_spmv
// CHECK-NOT: {{ (teal|loop|sparse_tensor|affine|scf|cf|arith|math|memref|vector|func)\.}}
// LLVM:      define {{.*}}i32 @_mlir_ciface_spmv
func.func @spmv(%A: tensor<?x?xf64, #csr>, %x: tensor<?xf64>) -> tensor<?xf64> {
  %m = teal.extent %A[0]
  %n = teal.extent %A[1]
  %length = teal.extent %x[0]
  teal.require eq %n, %length
  %y = teal.compute "y" ("i" %i < %m) : tensor<?xf64> {
    %sum = teal.reduce "add" ("j" %j < %n) : f64 {
      %a = teal.access %A[%i, %j] : f64
      %b = teal.access %x[%j] : f64
      %product = teal.apply mul(%a, %b) : f64
      teal.yield %product
    }
    teal.yield %sum
  }
  func.return %y : tensor<?xf64>
}
