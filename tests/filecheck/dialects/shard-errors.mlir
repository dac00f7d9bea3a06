// RUN: teal-opt -p teal-partition --split-input-file --verify-diagnostics %s | filecheck %s

// CHECK: error: shard.gather: expected tensor<?xf64> as the result
func.func @f(%x: !shard.parts<tensor<?xf64>>) {
  %0 = shard.gather %x moves 0 : !shard.parts<tensor<?xf64>> -> !shard.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: shard.repartition: expected an axis below 1
func.func @f(%x: !shard.parts<tensor<?xf64>>) {
  %0 = shard.repartition %x axis 1 cuts [0, 5] moves 0 : !shard.parts<tensor<?xf64>> -> !shard.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: shard.repartition: expected cuts that rise from 0
func.func @f(%x: !shard.parts<tensor<?xf64>>) {
  %0 = shard.repartition %x axis 0 cuts [0, 5, 5] moves 0 : !shard.parts<tensor<?xf64>> -> !shard.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: shard.halo: expected a start and a stop for each axis and part
func.func @f(%x: !shard.parts<tensor<?xf64>>) {
  %0 = shard.halo %x axes [0] starts [0, 4] stops [6] moves 0 : !shard.parts<tensor<?xf64>> -> !shard.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: shard.offsets: expected parts of i64 as the result
func.func @f(%x: !shard.parts<tensor<?xf64>>) {
  %0 = shard.offsets [0, 5] : !shard.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: shard.run: there is no function @g
func.func @f(%x: !shard.parts<tensor<?xf64>>) {
  %0 = shard.run @g(%x) shape [5] cuts [0, 5] axis 0 : (!shard.parts<tensor<?xf64>>) -> !shard.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: shard.run: the type of @f
func.func @f(%x: !shard.parts<tensor<?xf64>>) {
  %0 = shard.run @f(%x) shape [5] cuts [0, 5] axis 0 : (!shard.parts<tensor<?xf64>>) -> !shard.parts<tensor<?xf64>>
  func.return
}

// -----

// CHECK: error: shard.reduce: "div" is not the operator of a reduction
func.func @f(%x: !shard.parts<tensor<?xf64>>) {
  %0 = shard.reduce "div" @f(%x) moves 0 : (!shard.parts<tensor<?xf64>>) -> tensor<?xf64>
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
