// RUN: teal-opt --split-input-file %s | filecheck %s

func.func @stored_by_an_earlier_release(%x: !shard.parts<tensor<?xf64>>) {
  // CHECK: %all = cluster.gather %x moves 800 : !cluster.parts<tensor<?xf64>> -> tensor<?xf64>
  %all = shard.gather %x moves 800 : !shard.parts<tensor<?xf64>> -> tensor<?xf64>
  func.return
}

// -----

// CHECK: shard.grid @upstreams(shape = 2x2)
shard.grid @upstreams(shape = 2x2)
