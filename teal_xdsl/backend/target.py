"""The processor that code is made for, and what the schedule needs to know about it.

Everything is read from feature flags: virtual machines often report the wrong CPU name.
"""

from dataclasses import dataclass
from functools import cache

from teal_xdsl.backend.binding import using_llvm
from teal_xdsl.backend.resources import usable_cores
from teal_xdsl.errors import TealError


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    """In LLVM's notation: `+avx2,+fma,-avx512f`."""
    cores: int = 4
    """How many threads to plan for. The code runs with any number."""

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def vector_bits(self) -> int:
        return 512 if self.has("avx512f") else 256 if self.has("avx") else 128

    @property
    def vector_registers(self) -> int:
        return 32 if self.has("avx512f") or self.is_arm else 16

    @property
    def has_fma(self) -> bool:
        return self.has("fma") or self.is_arm

    @property
    def has_masks(self) -> bool:
        """Whether any vector instruction can be predicated, at no cost."""
        return self.has("avx512f")

    @property
    def has_fast_gather(self) -> bool:
        """Whether a gather beats scalar loads: on Intel from Alder Lake and Sapphire Rapids on.

        AMD's never did, and on earlier Intel cores the microcode that mends "Downfall" slows it severalfold.
        """
        return self.has("avx2") and self.has("serialize") and not self.has("sse4a")

    @property
    def llvm_features(self) -> str:
        """`features`, with the tuning flags that make LLVM agree with the properties above."""
        tuning = ",+fast-gather" if self.has_fast_gather else ",+prefer-no-gather" if self.has("avx2") else ""
        return self.features + tuning

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))


# LLVM knows every feature of a named CPU, but aborts on a name that it does not know, and llvmlite cannot
# ask it. So these are the accepted names, with the features that `Target` reads.
_AVX2 = "+avx,+avx2,+fma"
_AVX512 = f"{_AVX2},+avx512f,+avx512bw"
_VNNI = f"{_AVX512},+avx512vnni"
_X86_CPUS = {
    "+sse2": "x86-64 x86-64-v2 core2 nehalem westmere silvermont goldmont tremont",
    "+avx": "sandybridge ivybridge",
    _AVX2: "x86-64-v3 haswell broadwell skylake",
    f"{_AVX2},+serialize": "alderlake raptorlake meteorlake arrowlake lunarlake sierraforest",
    f"{_AVX2},+sse4a": "znver1 znver2 znver3",
    f"{_VNNI},+sse4a": "znver4 znver5",
    _AVX512: "x86-64-v4 skylake-avx512",
    _VNNI: "cascadelake cooperlake icelake-client icelake-server tigerlake rocketlake",
    f"{_VNNI},+serialize": "sapphirerapids emeraldrapids graniterapids",
}
_ARM_CPUS = {
    "+neon": "cortex-a53 cortex-a57 cortex-a72 cortex-a73 thunderx2t99",
    "+neon,+dotprod": "cortex-a55 cortex-a76 cortex-a78 cortex-x1 neoverse-n1 ampere1 apple-m1 apple-m2",
    "+neon,+sve": "a64fx",
    "+neon,+dotprod,+sve": "neoverse-v1 neoverse-v2 neoverse-n2 grace",
}
_X86, _ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
CPUS = {
    cpu: Target(triple, cpu, features)
    for triple, table in ((_X86, _X86_CPUS), (_ARM, _ARM_CPUS))
    for features, cpus in table.items()
    for cpu in cpus.split()
} | {"aarch64": Target(_ARM, "generic", "+neon")}


@cache
def host_target() -> Target:
    """The machine that this process runs on. It is part of every key of the disk cache."""
    with using_llvm() as llvm:
        features = llvm.get_host_cpu_features().flatten()
        return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features, usable_cores())


def target_for(cpu: str) -> Target:
    """The target that `--cpu` names: `native`, or an x86-64 or AArch64 processor in LLVM's spelling."""
    if cpu == "native":
        return host_target()
    if cpu not in CPUS:
        raise TealError(f"unknown CPU {cpu!r}; expected one of native, {', '.join(sorted(CPUS))}")
    return CPUS[cpu]
