"""A model as one C function, with its weights in the object file and no call of `malloc`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.utils.hints import isa

from teal_xdsl.backend.c.header import make_header
from teal_xdsl.backend.elf import place_of
from teal_xdsl.driver.compiler import Compilation, compiling, pipeline_for
from teal_xdsl.driver.request import Request
from teal_xdsl.frontends.onnx.variant import Variant
from teal_xdsl.ir.static_memory import SCRATCHPAD_BYTES, Weight, aligned, embed, weights_symbol
from teal_xdsl.runtime.tensor import storage_of
from teal_xdsl.runtime.tensors.statistics import typical_statistics


class StaticCompilation(Compilation):
    def __init__(self, request: Request, variant: Variant, inputs: Mapping[str, Any]) -> None:
        values = {variant.names[name]: value for name, value in inputs.items()} | dict(variant.constants)
        storages = {name: storage_of(values[name]) for name in variant.program.interface.operands}
        self._weights: dict[int, Weight] = {}
        self._arrays: dict[int, Any] = {}
        self.variant, self._size = variant, 0
        for number, (name, storage) in enumerate(storages.items()):
            if name in variant.constants:
                self._weights[number] = Weight(storage.shape, list(map(self._add, storage.arrays)))
        types = {name: storage.type for name, storage in storages.items()}
        statistics = {name: typical_statistics(each, with_skew=False) for name, each in storages.items()}
        super().__init__(replace(request, source=variant.program, operands=types, statistics=statistics))

    def _add(self, array: Any) -> tuple[int, Sequence[int]]:
        offset, self._size = self._size, aligned(self._size + array.nbytes)
        self._arrays[offset] = array
        return offset, array.shape

    def module_at(self, stage: str) -> ModuleOp:
        module = super().module_at("mlir")
        (function,) = module.ops
        embed(function, self._size, self._weights)
        if stage != "mlir":
            pipeline_for(self.request).lower(module, stage)
        return module

    def object_code(self) -> bytes:
        code = super().object_code()
        start, filled = place_of(code, weights_symbol(self.request.name)), bytearray(code)
        for offset, array in self._arrays.items():
            filled[start + offset : start + offset + array.nbytes] = array.tobytes()
        return bytes(filled)

    @compiling()
    def scratchpad_bytes(self) -> int:
        size = self.module_at("mlir-affine").attributes[SCRATCHPAD_BYTES]
        assert isa(size, IntegerAttr)
        return size.value.data

    def header(self) -> str:
        request, signature = self.request, self.signature
        inputs = tuple(each for number, each in enumerate(signature.operands) if number not in self._weights)
        signature = replace(signature, operands=inputs)
        return make_header(
            request.name,
            signature,
            threads=request.threads,
            source=request.text,
            scratchpad=self.scratchpad_bytes(),
        )
