// RUN: teal-opt --pass convert-to-llvm --pass add-packed-entry %s | filecheck %s

// CHECK-LABEL: llvm.func @_teal_packed_f(
// CHECK:      %[[DESCRIPTOR:.*]] = llvm.load %{{.*}} : !llvm.ptr -> !llvm.ptr
// CHECK:      %[[ADDRESS:.*]] = llvm.load %{{.*}} : !llvm.ptr -> !llvm.ptr
// CHECK-NEXT: %[[SCALAR:.*]] = llvm.load %[[ADDRESS]] {{.*}} -> i32
// CHECK-NEXT: %[[STATUS:.*]] = llvm.call @_mlir_ciface_f(%[[DESCRIPTOR]], %[[SCALAR]])
// CHECK-NEXT: llvm.return %[[STATUS]] : i32
// CHECK-NOT:  _teal_packed_
func.func @f(%a: memref<?xf64>, %status: i32) -> i32 attributes {llvm.emit_c_interface} {
  func.return %status : i32
}

func.func @without_c_interface() {
  func.return
}
