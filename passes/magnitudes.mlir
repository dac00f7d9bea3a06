// abs(a) * abs(b)   becomes   abs(a * b)
//
// A rewrite in PDL. Loading the file makes it a pass that is named after the file: `magnitudes`.
// The type is fixed to f64, for which the two are equal to the last bit. For integers that wrap they are not.
pdl.pattern @product_of_magnitudes : benefit(1) {
  %f64 = pdl.type : f64
  %abs = pdl.attribute = "abs"
  %mul = pdl.attribute = "mul"
  %a = pdl.operand : %f64
  %b = pdl.operand : %f64
  %abs_a = pdl.operation "teal.apply" (%a : !pdl.value) {"operator" = %abs} -> (%f64 : !pdl.type)
  %abs_b = pdl.operation "teal.apply" (%b : !pdl.value) {"operator" = %abs} -> (%f64 : !pdl.type)
  %left = pdl.result 0 of %abs_a
  %right = pdl.result 0 of %abs_b
  %old = pdl.operation "teal.apply" (%left, %right : !pdl.value, !pdl.value) {"operator" = %mul} -> (%f64 : !pdl.type)

  pdl.rewrite %old {
    %product = pdl.operation "teal.apply" (%a, %b : !pdl.value, !pdl.value) {"operator" = %mul} -> (%f64 : !pdl.type)
    %value = pdl.result 0 of %product
    %new = pdl.operation "teal.apply" (%value : !pdl.value) {"operator" = %abs} -> (%f64 : !pdl.type)
    pdl.replace %old with %new
  }
}
