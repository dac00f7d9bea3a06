// RUN: teal-opt --split-input-file --pass link-thread-pool %s | filecheck %s

// CHECK-LABEL: llvm.func @threaded
// CHECK:       llvm.mlir.global weak_odr @teal_thread_pool
// CHECK:       llvm.func weak_odr @teal_set_num_threads
// CHECK:       llvm.func weak_odr @teal_get_num_threads
// CHECK:       llvm.func weak_odr @teal_parallel_run
llvm.func @teal_get_num_threads() -> i32
llvm.func @threaded() -> i32 {
  %threads = llvm.call @teal_get_num_threads() : () -> i32
  llvm.return %threads : i32
}

// -----

// CHECK-LABEL: llvm.func @serial
// CHECK-NOT:   teal_
llvm.func @serial() {
  llvm.return
}
