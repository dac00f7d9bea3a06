// RUN: teal-opt -p 'teal-to-llvm{cpu=haswell}' --print-locations %s | filecheck %s
// RUN: teal-opt -p 'teal-to-affine{cpu=haswell}' --print-locations %s \
// RUN:   | teal-opt -p 'teal-to-llvm{cpu=haswell}' --print-locations | filecheck %s

// Each instruction in the llvm dialect tells which place in the source it came from.
// CHECK: llvm.fdiv {{.*}} loc("ratio.teal":3:13)
// CHECK: llvm.fadd {{.*}} loc("ratio.teal":3:20)
func.func @ratio(%x: tensor<?xf64>, %z: tensor<?xf64>) -> tensor<?xf64> {
  %n = teal.extent %x[0]
  %y = teal.compute "y" ("i" %i < %n) : tensor<?xf64> attributes {steps = ""} {
    %a = teal.access %x[%i] : f64 loc("ratio.teal":3:8)
    %b = teal.access %z[%i] : f64 loc("ratio.teal":3:15)
    %quotient = teal.apply div(%a, %b) : f64 loc("ratio.teal":3:13)
    %sum = teal.apply add(%quotient, %a) : f64 loc("ratio.teal":3:20)
    teal.yield %sum
  } loc("ratio.teal":3:1)
  func.return %y : tensor<?xf64>
}
