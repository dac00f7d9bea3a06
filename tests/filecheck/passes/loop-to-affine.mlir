// RUN: teal-opt -p 'loop-to-affine{cpu=haswell}' %s | filecheck %s --check-prefixes=CHECK,FUSED
// RUN: teal-opt -p 'loop-to-affine{cpu=x86-64}' %s | filecheck %s --check-prefixes=CHECK,PLAIN

// Linear bounds and subscripts become affine. Adding a product is one instruction if the processor has it.
// CHECK-LABEL: func.func @axpy
// CHECK:       affine.for %i =
// CHECK:         affine.load %x[%i]
// CHECK:         %[[OLD:.*]] = affine.load %y[%i]
// FUSED:         %[[NEW:.*]] = math.fma %{{.*}}, %factor, %[[OLD]]
// PLAIN:         %[[NEW:.*]] = arith.addf %[[OLD]], %product
// CHECK:         affine.store %[[NEW]], %y[%i]
func.func @axpy(%y: memref<?xf64>, %x: memref<?xf64>, %factor: f64, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n {
    %a = memref.load %x[%i] : memref<?xf64>
    %product = arith.mulf %a, %factor : f64
    loop.update add %y[%i], %product
  }
  func.return
}

// A bound that is loaded inside a loop is not affine. A cell leaves the loops, so that the stack does not grow.
// CHECK-LABEL: func.func @ragged
// CHECK:       %cell = memref.alloca
// CHECK:       affine.for %i =
// CHECK:         scf.for %j =
// CHECK-NEXT:      memref.store %j, %cell[]
func.func @ragged(%lengths: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n {
    %length = memref.load %lengths[%i] : memref<?xindex>
    %cell = memref.alloca() : memref<index>
    loop.for "j" %j = %c0 to %length {
      loop.update assign %cell[], %j
    }
  }
  func.return
}

// A guarded read touches memory only under its condition: by a choice of address if it can, else by a branch.
// CHECK-LABEL: func.func @guarded
// CHECK:       %[[SOURCE:.*]] = arith.select %inside, %x,
// CHECK:       memref.load %[[SOURCE]][
// CHECK:       scf.if %inside
// CHECK-NEXT:    memref.load %A[%i, %i]
// CHECK:       else
// CHECK-NEXT:    scf.yield %zero
func.func @guarded(%x: memref<?xf64>, %A: memref<?x?xf64>, %i: index, %inside: i1, %zero: f64) -> (f64, f64) {
  %a = loop.read %x[%i] if %inside else %zero
  %b = loop.read %A[%i, %i] if %inside else %zero
  func.return %a, %b : f64, f64
}

// Workers claim chunks from an atomic counter, unless each has exactly one.
// CHECK-LABEL: func.func @shared_out
// CHECK:       scf.parallel
// CHECK:         memref.atomic_rmw
// CHECK:       scf.parallel
// CHECK-NOT:     memref.atomic_rmw
// CHECK:         memref.store %a, %y[
func.func @shared_out(%y: memref<?xf64>, %a: f64, %workers: index, %chunks: index) {
  loop.parallel %worker < %workers, %chunk < %chunks {
    loop.update assign %y[%chunk], %a
  }
  loop.parallel %worker < %workers, %chunk < %workers {
    loop.update assign %y[%chunk], %a
  }
  func.return
}
