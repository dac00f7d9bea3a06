// RUN: echo 'y(i) = tanh(sum(j, A(i,j) * x(j)))' | tealc -emit=mlir -f A:csr - | teal-opt -p 'teal-gradient{of=A,x}' | filecheck %s
// RUN: echo 'for i: s(i) = s(i-1) * x(i) + 1' | tealc -emit=mlir - | teal-opt -p teal-gradient | filecheck %s --check-prefix=BACK
// RUN: echo 'y(e) = x(p(e))' | tealc -emit=mlir - | teal-opt -p teal-gradient | filecheck %s --check-prefix=GATHER
// RUN: echo 'while x < 9 { x *= 2 }' | tealc -emit=mlir - | not teal-opt -p teal-gradient 2>&1 | filecheck %s --check-prefix=LOOP

// The gradient for a sparse operand has its format and its pattern.
// CHECK:      d_A: f64[A.0, A.1] csr, d_x: f64[x.0] <- A: {{.*}}, d_y: f64[d_y.0]
// CHECK:      teal.compute "d_A" {{.*}} : tensor<?x?xf64, #csr>
// CHECK:        teal.apply stored(
// CHECK:      teal.compute "d_x"

// BACK:       teal.update "s" {{.*}}sweeps = "i"
// BACK:       teal.update "d_s'" {{.*}}sweeps = "i down"

// GATHER:     teal.check 0 "x"[0]
// GATHER:     teal.compute "d_x"
// GATHER:       teal.apply picks(

// LOOP: a gradient cannot pass through a while loop
