"""The pipeline as a user extends it: with the plug-ins' intrinsics, and extra passes in their places."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from teal_xdsl.driver.extensions import Extensions, Placement, Side
from teal_xdsl.driver.pipelines import TealToAffine, TealToLLVM, explain, passes_to
from teal_xdsl.driver.plugins import load_plugins
from teal_xdsl.driver.runner import apply_pass, parse_passes
from teal_xdsl.errors import TealError, TealWarning, suggestion
from teal_xdsl.passes.teal.plan import PlanProgram

_STAGES = {TealToAffine.name: "mlir-affine", TealToLLVM.name: "mlir-llvm"}
"""Where each named pipeline ends."""


class Pipeline:
    """Making one loads the plug-ins, and finds every mistake in the placements.

    `is_foreign` tells that modules come from outside, so TEAL's passes may not expect what they hold.
    """

    def __init__(
        self, extensions: Extensions, cpu: str = "native", threads: bool = True, *, is_foreign: bool = False
    ) -> None:
        self.cpu, self.threads, self.is_foreign = cpu, threads, is_foreign
        self.plugins = load_plugins(extensions)
        self.intrinsics = tuple(self.plugins.intrinsics.values())
        self.context = self.plugins.make_context()
        self.placed = [(each, parse_passes([each.passes], self.plugins)) for each in extensions.placements]
        for placement, extras in self.placed:
            if not extras:
                raise TealError(f"expected the passes to run {placement.side} {placement.anchor}")
            self._check_anchor(placement)

    def lower(self, module: ModuleOp, stage: str) -> None:
        self._run(self.passes_to(stage), module)

    def plan(self, module: ModuleOp) -> None:
        self._run([PlanProgram(self.cpu, self.threads, intrinsics=self.intrinsics)], module)

    def explain(self, module: ModuleOp) -> str:
        passes = self._before(lambda each: isinstance(each, PlanProgram))
        self.warn_of_unreached(passes, "a plan is explained before that")
        self._run(passes, module)
        return explain(module, cpu=self.cpu, threads=self.threads, intrinsics=self.intrinsics)

    def run_until(self, module: ModuleOp, is_stop: Callable[[ModulePass], bool]) -> None:
        self._run(self._before(is_stop), module)

    def _before(self, is_stop: Callable[[ModulePass], bool]) -> list[ModulePass]:
        passes = self.passes_to("mlir-llvm")
        return passes[: list(map(is_stop, passes)).index(True)]

    def run_last_placement(self, module: ModuleOp) -> Iterator[ModuleOp]:
        """Gives the module just before the passes that were placed last, and again just after them."""
        extras = self.placed[-1][1]
        self.run_until(module, lambda each: each is extras[0])
        yield module
        self._run(extras, module)
        yield module

    def passes_to(self, stage: str) -> list[ModulePass]:
        return self._with_placed(stage, self.cpu, self.threads)

    def places_of(self, names: Sequence[str], passes: Sequence[ModulePass]) -> dict[int, str]:
        """Where the passes with these names stand. A named pipeline stands where it ends."""
        ends = {name: passes_to(stage, self.cpu)[-1].name for name, stage in _STAGES.items()}
        known, places = [each.name for each in passes], dict[int, str]()
        for name in names:
            if ends.get(name, name) not in known:
                hint = suggestion(name, known, f"these do: {', '.join(known) or 'none'}")
                raise TealError(f"no pass {name} runs here{hint}")
            places |= {number: name for number, each in enumerate(known) if each == ends.get(name, name)}
        return places

    def until(self, passes: Sequence[ModulePass], last: str | None) -> Sequence[ModulePass]:
        if last is not None:
            passes = passes[: min(self.places_of([last], passes)) + 1]
            self.warn_of_unreached(passes, f"the passes stop after {last}")
        return passes

    def unreached(self, passes: Sequence[ModulePass]) -> list[Placement]:
        return [each for each, extras in self.placed if not any(run is extras[0] for run in passes)]

    def warn_of_unreached(self, passes: Sequence[ModulePass], reason: str) -> None:
        for placement in self.unreached(passes):
            warnings.warn(f"{placement} never runs, since {reason}", TealWarning, stacklevel=1)

    def expand(self, passes: Sequence[ModulePass]) -> Iterator[ModulePass]:
        """Each named pipeline as its passes, and the placed passes around their anchors."""
        for each in passes:
            if isinstance(each, TealToAffine | TealToLLVM):
                yield from self._with_placed(_STAGES[each.name], each.cpu, each.threads)
            elif hasattr(each, "intrinsics"):
                yield from self._around(replace(each, intrinsics=self.intrinsics))
            else:
                yield from self._around(each)

    def _with_placed(self, stage: str, cpu: str, threads: bool) -> list[ModulePass]:
        standard = passes_to(stage, cpu, threads, intrinsics=self.intrinsics)
        if not self.placed:
            return list(standard)
        passes = self._at("before", TealToLLVM.name) + self._at("before", TealToAffine.name)
        ends = {len(passes_to(end, cpu, threads)): name for name, end in _STAGES.items()}
        for count, each in enumerate(standard, start=1):
            passes += self._around(each) + self._at("after", ends.get(count))
        return passes

    def _around(self, anchor: ModulePass) -> list[ModulePass]:
        return [*self._at("before", anchor.name), anchor, *self._at("after", anchor.name)]

    def _at(self, side: Side, anchor: str | None) -> list[ModulePass]:
        here = (passes for each, passes in self.placed if (each.side, each.anchor) == (side, anchor))
        return [each for passes in here for each in passes]

    def _check_anchor(self, placement: Placement) -> None:
        names = [*_STAGES, *(each.name for each in passes_to("mlir-llvm", self.cpu))]
        if placement.anchor not in names:
            hint = suggestion(placement.anchor, names, f"it has {', '.join(names)}")
            raise TealError(f"cannot run {placement}: the pipeline has no pass {placement.anchor}{hint}")

    def _run(self, passes: Sequence[ModulePass], module: ModuleOp) -> None:
        """Verifying is slow, and TEAL's own passes are trusted with what they have made themselves."""
        is_foreign = self.is_foreign
        for each in passes:
            is_placed = any(each is extra for _, extras in self.placed for extra in extras)
            is_foreign |= is_placed
            if is_foreign:
                apply_pass(each, self.context, module, verify=is_placed)
            else:
                each.apply(self.context, module)
