"""A request's plan as `tune` sees it: a schedule, what it is predicted to cost, and others like it."""

from dataclasses import dataclass

from xdsl.dialects.func import FuncOp

from teal_xdsl.driver.compiler import Compilation, compiling, pipeline_for
from teal_xdsl.ir.analysis import find
from teal_xdsl.passes.teal.plan import PlanProgram
from teal_xdsl.planner.machine import Machine
from teal_xdsl.planner.neighbours import neighbours, predicted_cost
from teal_xdsl.planner.plan import Plan


@dataclass(frozen=True)
class Candidate:
    compilation: Compilation
    plan: Plan
    machine: Machine

    @staticmethod
    @compiling()
    def of(compilation: Compilation) -> "Candidate":
        pipeline, module = pipeline_for(compilation.request), compilation.module_at("mlir")
        pipeline.run_until(module, lambda each: isinstance(each, PlanProgram))
        planner = PlanProgram(pipeline.cpu, pipeline.threads, intrinsics=pipeline.intrinsics)
        return Candidate(compilation, planner.plan(find(module, FuncOp)[0])[0], planner.machine())

    @property
    def schedule(self) -> str:
        """With all that the planner has added to the request's."""
        schedule = self.plan.schedule
        return "; ".join(["none"] * schedule.is_plain + [*map(str, schedule.steps)])

    @property
    def predicted_seconds(self) -> float:
        return sum(predicted_cost(nest, self.plan) for nest in self.plan.nests) * 1e-9

    @compiling()
    def neighbours(self) -> list[str]:
        return [*dict.fromkeys(neighbours(self.plan, self.machine))]
