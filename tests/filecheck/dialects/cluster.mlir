// RUN: teal-opt %s | teal-opt | filecheck %s

!vector = tensor<?xf64>
!parts = !cluster.parts<tensor<?xf64>>

func.func private @local(!vector, !vector, i64, tensor<?x?xi1>) -> !vector
func.func private @add(!vector, !vector) -> !vector

func.func @steps(%x: !parts) {
  // CHECK: %all = cluster.gather %x moves 800 : !cluster.parts<tensor<?xf64>> -> tensor<?xf64>
  %all = cluster.gather %x moves 800 : !parts -> !vector
  // CHECK: %everywhere = cluster.broadcast %all moves 1600 : tensor<?xf64> -> tensor<?xf64>
  %everywhere = cluster.broadcast %all moves 1600 : !vector -> !vector
  // CHECK: %rows = cluster.repartition %x axis 0 cuts [0, 50, 100] moves 400
  %rows = cluster.repartition %x axis 0 cuts [0, 50, 100] moves 400 : !parts -> !parts
  // CHECK: %near = cluster.halo %rows axes [0] starts [-1, 49] stops [51, 101] outside [1.000000e+00 : f64] moves 32
  %near = cluster.halo %rows axes [0] starts [-1, 49] stops [51, 101] outside [1.0] moves 32 : !parts -> !parts
  // CHECK: %offset = cluster.offsets [0, 50, 100] : !cluster.parts<i64>
  %offset = cluster.offsets [0, 50, 100] : !cluster.parts<i64>
  // CHECK: %span = cluster.span [0, 50, 100] : !cluster.parts<tensor<?x?xi1>>
  %span = cluster.span [0, 50, 100] : !cluster.parts<tensor<?x?xi1>>
  // CHECK: %partial = cluster.run @local(%near, %everywhere, %offset, %span) shape [100] cuts [0, 50, 100] :
  %partial = cluster.run @local(%near, %everywhere, %offset, %span) shape [100] cuts [0, 50, 100]
    : (!parts, !vector, !cluster.parts<i64>, !cluster.parts<tensor<?x?xi1>>) -> !parts
  // CHECK: %sum = cluster.reduce "add" @add(%partial) cuts [0, 50, 100] moves 800
  %sum = cluster.reduce "add" @add(%partial) cuts [0, 50, 100] moves 800 : (!parts) -> !parts
  func.return
}
