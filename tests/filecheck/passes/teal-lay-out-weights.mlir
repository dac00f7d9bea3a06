// RUN: echo 'T(i,o) = X(i,k) * W(o,k); Y(i,o) = tanh(T(i,o))' | tealc -emit=mlir - | teal-opt -p 'teal-lay-out-weights{constants=W}' | filecheck %s
// RUN: echo 'T(i,o) = X(i,k) * W(k,o); Y(i,o) = tanh(T(i,o))' | tealc -emit=mlir - | teal-opt -p 'teal-lay-out-weights{constants=W sparse=W}' | filecheck %s --check-prefix=SPARSE

// CHECK:  %Wlaid = teal.compute "W_laid" ("k" %{{.*}}, "o" %{{.*}}) : tensor<?x?xf64>
// CHECK:  teal.compute "T"
// CHECK:    teal.access %Wlaid[

// SPARSE: teal.compute "W_sparse" ("o" %{{.*}}, "k" %{{.*}}) : tensor<?x?xf64, #csr>
// SPARSE: teal.compute "X_t" ("k" %{{.*}}, "i" %{{.*}}) : tensor<?x?xf64>
// SPARSE: teal.compute "T" {{.*}} : tensor<?x?xf64, #{{.*}}keeps_format
