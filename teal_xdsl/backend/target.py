"""The processor that code is made for, and what the schedule needs to know about it.

Everything is read from feature flags: virtual machines often report the wrong CPU name.
"""

from dataclasses import dataclass
from functools import cache

from teal_xdsl.errors import TealError


@dataclass(frozen=True)
class Target:
    triple: str
    cpu: str
    features: str
    """In LLVM's notation: `+avx2,+fma,-avx512f`."""

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def vector_bits(self) -> int:
        return 512 if self.has("avx512f") else 256 if self.has("avx") else 128

    @property
    def vector_registers(self) -> int:
        return 32 if self.has("avx512f") or self._is_arm else 16

    @property
    def has_fma(self) -> bool:
        return self.has("fma") or self._is_arm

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
    def _is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))


# LLVM knows every feature of a named CPU, but aborts on a name that it does not know, and llvmlite cannot
# ask it. So these are the accepted names, with the features that `Target` reads.
_AVX2 = "+avx,+avx2,+fma"
_AVX512 = f"{_AVX2},+avx512f,+avx512bw"
_VNNI = f"{_AVX512},+avx512vnni"
_CPUS_BY_FEATURES = {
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
CPUS = {cpu: features for features, cpus in _CPUS_BY_FEATURES.items() for cpu in cpus.split()}


@cache
def host_target() -> Target:
    """The processor that this process runs on."""
    from teal_xdsl.backend.binding import using_llvm

    with using_llvm() as llvm:
        return Target(
            llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        )


def target_for(cpu: str) -> Target:
    """The target that `--cpu` names: `native`, or an x86-64 processor in LLVM's spelling."""
    if cpu == "native":
        return host_target()
    if cpu not in CPUS:
        raise TealError(f"unknown CPU {cpu!r}; expected one of native, {', '.join(sorted(CPUS))}")
    return Target("x86_64-unknown-linux-gnu", cpu, CPUS[cpu])
