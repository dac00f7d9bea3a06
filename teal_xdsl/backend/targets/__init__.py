"""The targets by the names that `--cpu` takes, and the one that this process runs on."""

from dataclasses import replace
from functools import cache

from teal_xdsl.backend.binding import using_llvm
from teal_xdsl.backend.resources import usable_cores
from teal_xdsl.backend.targets import aarch64, nvidia, x86
from teal_xdsl.core.target import Target
from teal_xdsl.errors import TealError

# LLVM knows every feature of a named CPU, but aborts on a name that it does not know, and llvmlite cannot
# ask it. So these are the accepted names, with the features that their targets read.
CPUS: dict[str, Target] = {**x86.CPUS, **aarch64.CPUS}


@cache
def host_target() -> Target:
    """The machine that this process runs on. It is part of every key of the disk cache."""
    with using_llvm() as llvm:
        triple, cpu = llvm.get_process_triple(), llvm.get_host_cpu_name()
        features = llvm.get_host_cpu_features().flatten()
    architecture = triple.partition("-")[0]
    for target in CPUS.values():
        if target.triple.startswith(f"{architecture}-"):
            return replace(target, triple=triple, cpu=cpu, features=features, cores=usable_cores())
    raise TealError(f"TEAL has no target for {architecture} processors")


def target_for(cpu: str) -> Target:
    """The target that `--cpu` names: `native`, or a processor in LLVM's spelling."""
    if cpu == "native":
        return host_target()
    if cpu in nvidia.GPUS:
        return nvidia.GPUS[cpu]
    if cpu not in CPUS:
        raise TealError(f"unknown CPU {cpu!r}; expected one of native, {', '.join(sorted(CPUS))}")
    return CPUS[cpu]
