"""Transforms of affine loops under upstream MLIR's names, and the dependence analysis that guards them."""
