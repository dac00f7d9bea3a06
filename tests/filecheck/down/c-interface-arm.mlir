// RUN: teal-opt -p 'convert-to-llvm{cpu=neoverse-n1}' %s | filecheck %s --check-prefix=ARM
// RUN: teal-opt -p 'convert-to-llvm{cpu=haswell}' %s | filecheck %s --check-prefix=X86

func.func @first(%w: complex<f32>, %z: complex<f64>) -> complex<f32> attributes {llvm.emit_c_interface} {
  func.return %w : complex<f32>
}

// ARM: llvm.func @_mlir_ciface_first(%{{.*}}: !llvm.array<2 x f32>, %{{.*}}: !llvm.array<2 x f64>) -> !llvm.struct<(f32, f32)>
// X86: llvm.func @_mlir_ciface_first(%{{.*}}: vector<2xf32>, %{{.*}}: !llvm.struct<(f64, f64)>) -> vector<2xf32>
