"""Array operations, each defined once, for `jit`, the operators of `Tensor`, and ONNX.

    stand-ins or a model -> a graph of `Array`s -> `Emitter` -> a program of terms

Shapes are known while a graph is built, but its program takes extents as operands, and so serves others too.
"""
