// RUN: teal-opt -p teal-partition --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK: error: cluster.gather: expected tensor<?xf64> as the result
func.func @f(%x: !cluster.parts<tensor<?xf64>>) {
  %0 = cluster.gather %x moves 0 : !cluster.parts<tensor<?xf64>> -> !cluster.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: cluster.repartition: expected an axis below 1
func.func @f(%x: !cluster.parts<tensor<?xf64>>) {
  %0 = cluster.repartition %x axis 1 cuts [0, 5] moves 0 : !cluster.parts<tensor<?xf64>> -> !cluster.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: cluster.repartition: expected cuts that rise from 0
func.func @f(%x: !cluster.parts<tensor<?xf64>>) {
  %0 = cluster.repartition %x axis 0 cuts [0, 5, 5] moves 0 : !cluster.parts<tensor<?xf64>> -> !cluster.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: cluster.halo: expected a start and a stop for each axis and part
func.func @f(%x: !cluster.parts<tensor<?xf64>>) {
  %0 = cluster.halo %x axes [0] starts [0, 4] stops [6] moves 0 : !cluster.parts<tensor<?xf64>> -> !cluster.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: cluster.offsets: expected parts of i64 as the result
func.func @f(%x: !cluster.parts<tensor<?xf64>>) {
  %0 = cluster.offsets [0, 5] : !cluster.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: cluster.run: there is no function @g
func.func @f(%x: !cluster.parts<tensor<?xf64>>) {
  %0 = cluster.run @g(%x) shape [5] cuts [0, 5] axis 0 : (!cluster.parts<tensor<?xf64>>) -> !cluster.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: cluster.run: the type of @f
func.func @f(%x: !cluster.parts<tensor<?xf64>>) {
  %0 = cluster.run @f(%x) shape [5] cuts [0, 5] axis 0 : (!cluster.parts<tensor<?xf64>>) -> !cluster.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: cluster.reduce: "div" is not the operator of a reduction
func.func @f(%x: !cluster.parts<tensor<?xf64>>) {
  %0 = cluster.reduce "div" @f(%x) moves 0 : (!cluster.parts<tensor<?xf64>>) -> tensor<?xf64>
  func.return
}

// -----

// CHECK: error: argument 0: expected shard.cuts that rise from 0 to 9
func.func @f(%x: tensor<?xf64> {shard.shape = array<i64: 9>, shard.axis = 0, shard.cuts = array<i64: 0, 5>}) -> f64 {
  %s = teal.compute "s" () : f64 {
    %one = teal.constant 1.0 : f64
    teal.yield %one
  }
  func.return %s : f64
}
