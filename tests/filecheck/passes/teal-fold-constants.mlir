// RUN: echo 'f(o) = g(o) / sqrt(v(o)); Y(i,o) = X(i,o) * f(o)' | tealc -emit=mlir - | teal-opt -p 'teal-fold-constants{constants=g,v}' | filecheck %s
// RUN: echo 'y(i) = x(i)' | tealc -emit=mlir - | not teal-opt -p 'teal-fold-constants{constants=w}' 2>&1 | filecheck %s --check-prefix=UNKNOWN

// CHECK-LABEL: func.func @kernel.prepare(%g: tensor<?xf64>, %v: tensor<?xf64>) -> tensor<?xf64>
// CHECK:         teal.apply sqrt
// CHECK-LABEL: func.func @kernel(
// CHECK-SAME:    %f: tensor<?xf64>)
// CHECK-NOT:     sqrt

// UNKNOWN: the function has no operand w
