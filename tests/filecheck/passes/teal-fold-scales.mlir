// RUN: echo 'T(i,o) = X(i,k) * W(k,o); Y(i,o) = maximum((T(i,o) + b(o)) * s(o), 0)' | tealc -emit=mlir - | teal-opt -p 'teal-fold-scales{constants=W,b,s}' | filecheck %s
// RUN: echo 'T(i,o) = X(i,k) * W(k,o); Y(i,o) = T(i,o) * s(i)' | tealc -emit=mlir - | teal-opt -p 'teal-fold-scales{constants=W,s}' | filecheck %s --check-prefix=ROWS

// CHECK:      %Wscaled = teal.compute "W_scaled"
// CHECK:        teal.access %s[
// CHECK:      teal.compute "T"
// CHECK:        teal.access %Wscaled[
// CHECK:      teal.compute "Y"
// CHECK:        %[[T:.*]] = teal.access %T[
// CHECK:        teal.apply add(%[[T]],

// A scale for each row is no part of the weight.
// ROWS:       func.func
// ROWS-NOT:   W_scaled
