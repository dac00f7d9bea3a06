// RUN: teal-opt -p 'loop-tensorize{cpu=haswell}' %s | filecheck %s
// RUN: teal-opt -p 'loop-tensorize{cpu=nehalem}' %s | filecheck %s --check-prefix=WITHOUT

func.func @dot(%c: memref<?xi32>, %a: memref<?xi16>, %b: memref<?x?xi16>, %n: index, %m: index) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  loop.for "ko" %ko = %c0 to %n step 8 {
    loop.for "jo" %jo = %c0 to %m step 2 attributes {reduction} {
      %k_next = arith.addi %ko, %c8 : index
      %k_end = arith.minsi %k_next, %n : index
      %j_next = arith.addi %jo, %c2 : index
      %j_end = arith.minsi %j_next, %m : index
      loop.for "ki" %k = %ko to %k_end attributes {tile = 8, tensorize = "dot_i16_avx2"} {
        loop.for "ji" %j = %jo to %j_end attributes {tile = 2, reduction} {
          %x = memref.load %a[%j] : memref<?xi16>
          %y = memref.load %b[%j, %k] : memref<?x?xi16>
          %wide_x = teal.apply cast(%x) : i32
          %wide_y = teal.apply cast(%y) : i32
          %p = teal.apply mul(%wide_y, %wide_x) : i32
          loop.update add %c[%k], %p
        }
      }
    }
  }
  func.return
}

// Whole tiles call the intrinsic, whichever way round the product is written, and sum in registers.
// CHECK:      loop.for "ko"
// CHECK:        %tile = memref.alloca() : memref<vector<8xi32>>
// CHECK:        loop.for "jo"
// CHECK:          %[[A:.*]] = vector.load %a[%jo] : memref<?xi16>, vector<2xi16>
// CHECK:          %[[B:.*]] = vector.gather %b[%jo, %ko]
// CHECK-NEXT:     %[[DOT:.*]] = func.call @dot_i16_avx2(%[[A]], %[[B]])
// CHECK-NEXT:     loop.update add %tile[], %[[DOT]]
// CHECK:        loop.update add %c[%ko]

// What is left over of each split keeps its loops.
// CHECK:      loop.for "ji"
// CHECK:      loop.for "ji"
// CHECK:      func.func private @dot_i16_avx2

// WITHOUT-NOT: dot_i16_avx2
// WITHOUT:     loop.for "ji"
// WITHOUT-NOT: dot_i16_avx2
