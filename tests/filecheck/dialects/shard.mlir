// RUN: teal-opt %s | teal-opt | filecheck %s

!vector = tensor<?xf64>
!parts = !shard.parts<tensor<?xf64>>

func.func private @local(!vector, !vector, i64, tensor<?x?xi1>) -> !vector
func.func private @add(!vector, !vector) -> !vector

func.func @steps(%x: !parts) {
  // CHECK: %all = shard.gather %x moves 800 : !shard.parts<tensor<?xf64>> -> tensor<?xf64>
  %all = shard.gather %x moves 800 : !parts -> !vector
  // CHECK: %everywhere = shard.broadcast %all moves 1600 : tensor<?xf64> -> tensor<?xf64>
  %everywhere = shard.broadcast %all moves 1600 : !vector -> !vector
  // CHECK: %rows = shard.repartition %x axis 0 cuts [0, 50, 100] moves 400
  %rows = shard.repartition %x axis 0 cuts [0, 50, 100] moves 400 : !parts -> !parts
  // CHECK: %near = shard.halo %rows axes [0] starts [-1, 49] stops [51, 101] outside [1.000000e+00 : f64] moves 32
  %near = shard.halo %rows axes [0] starts [-1, 49] stops [51, 101] outside [1.0] moves 32 : !parts -> !parts
  // CHECK: %offset = shard.offsets [0, 50, 100] : !shard.parts<i64>
  %offset = shard.offsets [0, 50, 100] : !shard.parts<i64>
  // CHECK: %span = shard.span [0, 50, 100] : !shard.parts<tensor<?x?xi1>>
  %span = shard.span [0, 50, 100] : !shard.parts<tensor<?x?xi1>>
  // CHECK: %partial = shard.run @local(%near, %everywhere, %offset, %span) shape [100] cuts [0, 50, 100] :
  %partial = shard.run @local(%near, %everywhere, %offset, %span) shape [100] cuts [0, 50, 100]
    : (!parts, !vector, !shard.parts<i64>, !shard.parts<tensor<?x?xi1>>) -> !parts
  // CHECK: %sum = shard.reduce "add" @add(%partial) cuts [0, 50, 100] moves 800
  %sum = shard.reduce "add" @add(%partial) cuts [0, 50, 100] moves 800 : (!parts) -> !parts
  func.return
}
