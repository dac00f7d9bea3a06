// RUN: teal-opt -p sparse-iterate %s | filecheck %s

#sparse = #sparse_tensor.encoding<{ map = (i) -> (i : compressed), posWidth = 32, crdWidth = 32 }>

// A loop that has work where both operands are stored walks the intersection of their fibers, and searches no more.
// CHECK-LABEL: func.func @both
// CHECK:       %[[X:.*]] = sparse_tensor.fiber %x
// CHECK:       %[[Z:.*]] = sparse_tensor.fiber %z
// CHECK:       %[[SPACE:.*]] = sparse_tensor.intersect %[[X]], %[[Z]]
// CHECK:       loop.for "i" {{.*}} in %[[SPACE]] with (%{{\w+}} = %[[X]], %{{\w+}} = %[[Z]])
// CHECK-NOT:   sparse_tensor.locate
func.func @both(%x: tensor<?xf64, #sparse>, %z: tensor<?xf64, #sparse>, %one: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %y = loop.buffer "y" %out[] = %one : f64 {
    loop.for "i" %i = %c0 to %n attributes {reduction} {
      %a = sparse_tensor.locate %x[%i]
      %b = sparse_tensor.locate %z[%i]
      %hasA = sparse_tensor.stored %a
      %hasB = sparse_tensor.stored %b
      %mask = teal.apply and(%hasA, %hasB) : i1
      loop.update add %out[], %one if %mask
    }
  }
  func.return %y : f64
}

// A union is still one loop with one body.
// CHECK-LABEL: func.func @either
// CHECK:       %[[SPACE:.*]] = sparse_tensor.union
// CHECK:       loop.for "i" {{.*}} in %[[SPACE]] with
// CHECK-NOT:   loop.for
func.func @either(%x: tensor<?xf64, #sparse>, %z: tensor<?xf64, #sparse>, %one: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %y = loop.buffer "y" %out[] = %one : f64 {
    loop.for "i" %i = %c0 to %n attributes {reduction} {
      %a = sparse_tensor.locate %x[%i]
      %b = sparse_tensor.locate %z[%i]
      %hasA = sparse_tensor.stored %a
      %hasB = sparse_tensor.stored %b
      %mask = teal.apply or(%hasA, %hasB) : i1
      loop.update add %out[], %one if %mask
    }
  }
  func.return %y : f64
}

// Without a mask the loop visits every coordinate, but walks along. A shifted subscript shifts the fiber.
// CHECK-LABEL: func.func @everywhere
// CHECK:       %[[X:.*]] = sparse_tensor.fiber %x scale 2 offset %shift
// CHECK:       loop.for "i" %i = %c0 to %n with (%[[ENTRY:\w+]] = %[[X]])
// CHECK:         sparse_tensor.value %[[ENTRY]]
func.func @everywhere(%x: tensor<?xf64, #sparse>, %one: f64, %shift: index, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %y = loop.buffer "y" %out[] = %one : f64 {
    loop.for "i" %i = %c0 to %n attributes {reduction} {
      %twice = arith.addi %i, %i : index
      %at = arith.addi %twice, %shift : index
      %entry = sparse_tensor.locate %x[%at] checked
      %a = sparse_tensor.value %entry : f64
      loop.update mul %out[], %a
    }
  }
  func.return %y : f64
}

// A comparison of indices becomes a bound.
// CHECK-LABEL: func.func @triangle
// CHECK:       loop.for "i"
// CHECK:         %[[STOP:.*]] = arith.minsi %n, %i
// CHECK:         loop.for "j" %j = %c0 to %[[STOP]]
func.func @triangle(%one: f64, %n: index) -> f64 {
  %c0 = arith.constant 0 : index
  %y = loop.buffer "y" %out[] = %one : f64 {
    loop.for "i" %i = %c0 to %n attributes {reduction} {
      loop.for "j" %j = %c0 to %n attributes {reduction} {
        %row = arith.index_cast %i : index to i64
        %column = arith.index_cast %j : index to i64
        %below = teal.apply lt(%column, %row) : i1
        loop.update add %out[], %one if %below
      }
    }
  }
  func.return %y : f64
}
