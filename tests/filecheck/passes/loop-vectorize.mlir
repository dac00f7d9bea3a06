// RUN: teal-opt -p 'loop-vectorize{cpu=sapphirerapids}' %s | filecheck %s --check-prefixes=CHECK,MASKS
// RUN: teal-opt -p 'loop-vectorize{cpu=x86-64}' %s | filecheck %s --check-prefixes=CHECK,SCALAR

// Neighbouring entries are one vector, and a uniform value is broadcast. The tail is masked if the processor can.
// CHECK-LABEL: func.func @scale
// CHECK:       loop.for "i" {{.*}} step 4
// CHECK-DAG:     vector.load %x
// CHECK-DAG:     vector.broadcast %factor
// CHECK:         %[[PRODUCT:.*]] = arith.mulf {{.*}} : vector<4xf64>
// CHECK:         loop.update assign %y[%{{.*}}], %[[PRODUCT]]
// MASKS:       %[[TAIL:.*]] = vector.create_mask
// MASKS:       vector.maskedload %x[%{{.*}}], %[[TAIL]]
// MASKS:       loop.update assign %y[{{.*}} if %[[TAIL]]
// SCALAR:      loop.for "i"
// SCALAR-NEXT:   memref.load %x
func.func @scale(%y: memref<?xf64>, %x: memref<?xf64>, %factor: f64, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {vectorize = 4} {
    %a = memref.load %x[%i] : memref<?xf64>
    %product = arith.mulf %a, %factor : f64
    loop.update assign %y[%i], %product
  }
  func.return
}

// Subscripts that are loaded make a gather, or a load for each lane where gathers are slow.
// A sum builds up in lanes, which are combined once, after the loop.
// CHECK-LABEL: func.func @gathered_sum
// CHECK:       %[[LANES:.*]] = memref.alloca() : memref<vector<8xf64>>
// CHECK:       loop.for "i" {{.*}} step 8
// MASKS:         vector.gather %x
// SCALAR-COUNT-8: memref.load %x
// SCALAR-NEXT:   vector.from_elements
// CHECK:         loop.update add %[[LANES]][]
// CHECK-NEXT:  }
// CHECK:       memref.load %[[LANES]][]
// CHECK:       loop.update add %y[]
func.func @gathered_sum(%y: memref<f64>, %x: memref<?xf64>, %places: memref<?xindex>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {vectorize = 8} {
    %j = memref.load %places[%i] : memref<?xindex>
    %a = memref.load %x[%j] : memref<?xf64>
    loop.update add %y[], %a
  }
  func.return
}

// A loop inside stays as it is, and works on vectors.
// CHECK-LABEL: func.func @outer
// CHECK:       loop.for "j" %[[J:\w+]] = {{.*}} step 4
// CHECK-NEXT:    loop.for "k" %[[K:\w+]] = %c0 to %n {
// CHECK-NEXT:      vector.load %A[%[[K]], %[[J]]]
func.func @outer(%y: memref<?xf64>, %A: memref<?x?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "j" %j = %c0 to %n attributes {vectorize = 4} {
    loop.for "k" %k = %c0 to %n {
      %a = memref.load %A[%k, %j] : memref<?x?xf64>
      loop.update add %y[%j], %a
    }
  }
  func.return
}

// Where earlier iterations are safe to evaluate, the last vector reaches back over them instead of leaving a tail.
// CHECK-LABEL: func.func @overlapping
// SCALAR:      %[[HAS_ROOM:.*]] = arith.cmpi sge, %stop, %c4
// SCALAR:      scf.if %[[HAS_ROOM]]
// SCALAR:        loop.for "p" {{.*}} step 4
// SCALAR:        %[[FIRST:.*]] = arith.subi %stop, %c4
// SCALAR:        %[[IS_NEW:.*]] = arith.cmpi sge, {{.*}} : vector<4xindex>
// SCALAR:        vector.load %x[%[[FIRST]]]
// SCALAR:        arith.select %[[IS_NEW]]
func.func @overlapping(%y: memref<f64>, %x: memref<?xf64>, %start: index, %stop: index) {
  loop.for "p" %p = %start to %stop attributes {vectorize = 4, safe_from_zero} {
    %a = memref.load %x[%p] : memref<?xf64>
    loop.update add %y[], %a
  }
  func.return
}

// A shifted read is guarded only at the borders.
// CHECK-LABEL: func.func @shifted
// MASKS:       loop.for "i" {{.*}} step 4
// MASKS:         scf.if
// MASKS-NOT:       vector.maskedload
// MASKS:           vector.load %x
// MASKS:         scf.if
// MASKS:           vector.maskedload %x
func.func @shifted(%y: memref<?xf64>, %x: memref<?xf64>, %outside: f64, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  loop.for "i" %i = %c0 to %n attributes {vectorize = 4} {
    %left = arith.subi %i, %c1 : index
    %inside = arith.cmpi ult, %left, %n : index
    %a = loop.read %x[%left] if %inside else %outside
    loop.update assign %y[%i], %a
  }
  func.return
}

// Reads that interleave share their vectors, of which the last ends with the last entry that is needed.
// CHECK-LABEL: func.func @pairs
// CHECK:       %[[FIRST:.*]] = vector.load %x
// CHECK:       %[[SECOND:.*]] = vector.load %x
// CHECK-NEXT:  vector.shuffle %[[FIRST]], %[[SECOND]] [0, 2, 4, 6]
// CHECK-NEXT:  vector.shuffle %[[FIRST]], %[[SECOND]] [1, 3, 5, 7]
// CHECK-NOT:   vector.gather
func.func @pairs(%y: memref<?xf64>, %x: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  loop.for "i" %i = %c0 to %n attributes {vectorize = 4} {
    %even = arith.muli %i, %c2 : index
    %odd = arith.addi %even, %c1 : index
    %a = memref.load %x[%even] : memref<?xf64>
    %b = memref.load %x[%odd] : memref<?xf64>
    %sum = arith.addf %a, %b : f64
    loop.update assign %y[%i], %sum
  }
  func.return
}

// Unrolled rows that cross the lanes are loaded whole, and transposed.
// CHECK-LABEL: func.func @transpose
// CHECK:       loop.for "i" {{.*}} step 2
// CHECK:         loop.for "j" {{.*}} step 2
// CHECK:           %[[FIRST:.*]] = vector.load %A
// CHECK:           %[[SECOND:.*]] = vector.load %A
// CHECK-NEXT:      vector.shuffle %[[FIRST]], %[[SECOND]] [0, 2]
// CHECK-NEXT:      vector.shuffle %[[FIRST]], %[[SECOND]] [1, 3]
func.func @transpose(%B: memref<?x?xf64>, %A: memref<?x?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {unroll = 2} {
    loop.for "j" %j = %c0 to %n attributes {vectorize = 2} {
      %a = memref.load %A[%j, %i] : memref<?x?xf64>
      loop.update assign %B[%i, %j], %a
    }
  }
  func.return
}

// A width that is no power of two runs as several vectors, which `loop-unroll` jams.
// CHECK-LABEL: func.func @pieces
// CHECK:       loop.for "i" {{.*}} step 12
// CHECK-NEXT:    loop.for "piece" {{.*}} to %c3 attributes {unroll = 3
// CHECK:           vector.load %x{{.*}} vector<4xf64>
func.func @pieces(%y: memref<?xf64>, %x: memref<?xf64>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "i" %i = %c0 to %n attributes {vectorize = 12} {
    %a = memref.load %x[%i] : memref<?xf64>
    loop.update assign %y[%i], %a
  }
  func.return
}

// A target that has room for a whole last vector gets one, with zeros past the loop's end.
// CHECK-LABEL: func.func @fills
// MASKS:       %[[SOME:.*]] = vector.maskedload %x[%{{.*}}], %[[MASK:[0-9]+]]
// MASKS-NEXT:  %[[ALL:.*]] = arith.select %[[MASK]], %[[SOME]]
// MASKS-NEXT:  loop.update assign %y[%{{.*}}], %[[ALL]]{{$}}
func.func @fills(%y: memref<?xf32>, %x: memref<?xf32>, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "k" %k = %c0 to %n attributes {vectorize = 8, fills} {
    %a = memref.load %x[%k] : memref<?xf32>
    loop.update assign %y[%k], %a
  }
  func.return
}

// Where all the lanes pass a test of their range, they load without a mask.
// CHECK-LABEL: func.func @all_inside
// MASKS:       scf.if
// MASKS-NEXT:    vector.load %x
// MASKS:       scf.if
// MASKS:         vector.maskedload %x
func.func @all_inside(%y: memref<?xf32>, %x: memref<?xf32>, %offset: index, %n: index) {
  %c0 = arith.constant 0 : index
  loop.for "k" %k = %c0 to %n attributes {vectorize = 8} {
    %j = arith.addi %k, %offset : index
    %inside = arith.cmpi ult, %j, %n : index
    scf.if %inside {
      %a = memref.load %x[%j] : memref<?xf32>
      loop.update assign %y[%k], %a
    } {maskable}
  }
  func.return
}
