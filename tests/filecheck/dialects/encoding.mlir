// RUN: teal-opt --split-input-file --verify-diagnostics %s | filecheck %s

// Each encoding is printed once, as an alias that is named after its format. Variants are numbered.
// CHECK:      #csr = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
// CHECK-NEXT: #csr_2 = {{.*}} compressed), crdWidth = 32, implicitVal = 1 : i8 }>
// CHECK-NEXT: #coo = {{.*}} (d0 : compressed(nonunique), d1 : singleton) }>
// CHECK-NEXT: #bsr_2_3 = {{.*}} (d0 floordiv 2 : dense, d1 floordiv 3 : compressed, d0 mod 2 : dense, d1 mod 3 : dense)
// CHECK-NEXT: #dd_1_0 = {{.*}} (d1 : dense, d0 : dense) }>
// CHECK-NEXT: builtin.module
// CHECK-NEXT: @rows(tensor<?x?xi8, #csr>, tensor<?x?xi8, #csr_2>, tensor<?x?xf64, #csr>)
// CHECK-NEXT: @others(tensor<?x?xi8, #coo>, tensor<?x?xi8, #bsr_2_3>, tensor<?x?xi8, #dd_1_0>)
#rows = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>
#ones = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed), crdWidth = 32, implicitVal = 1 : i8 }>
#triples = #sparse_tensor.encoding<{ map = (i, j) -> (i : compressed(nonunique), j : singleton) }>
#blocks = #sparse_tensor.encoding<{
  map = (i, j) -> (i floordiv 2 : dense, j floordiv 3 : compressed, i mod 2 : dense, j mod 3 : dense)
}>
#fortran = #sparse_tensor.encoding<{ map = (i, j) -> (j : dense, i : dense) }>
func.func private @rows(tensor<?x?xi8, #rows>, tensor<?x?xi8, #ones>, tensor<?x?xf64, #rows>)
func.func private @others(tensor<?x?xi8, #triples>, tensor<?x?xi8, #blocks>, tensor<?x?xi8, #fortran>)

// -----

// CHECK: (d0 : compressed(nonunique), d1 : singleton(soa)), posWidth = 8, crdWidth = 16, explicitVal = 1 : i8 }>
#narrow = #sparse_tensor.encoding<{
  map = (i, j) -> (i : compressed(nonunique), j : singleton(soa)), posWidth = 8, crdWidth = 16, explicitVal = 1 : i8
}>
func.func private @unchanged(tensor<?x?xi8, #narrow>)

// -----

// CHECK: error: TEAL has no level loose_compressed
#loose = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : loose_compressed) }>

// -----

// CHECK: error: TEAL has no level property nonordered
#unordered = #sparse_tensor.encoding<{ map = (i) -> (i : compressed(nonordered)) }>

// -----

// CHECK: error: {{.*}}a singleton level (q or c) must follow a level u or c
#orphan = #sparse_tensor.encoding<{ map = (i) -> (i : singleton) }>
