"""x86-64, from SSE2 to AVX-512."""

from dataclasses import dataclass

from teal_xdsl.core.target import Streaming, Target


@dataclass(frozen=True)
class X86(Target):
    splits_complex = False

    @property
    def vector_bits(self) -> int:
        if self.has("avx512f"):
            return 512
        return 256 if self.has("avx") else 128

    @property
    def vector_registers(self) -> int:
        return 32 if self.has("avx512f") else 16

    @property
    def has_fma(self) -> bool:
        return self.has("fma")

    @property
    def has_masks(self) -> bool:
        return self.has("avx512f")

    def can_mask(self, bits: int) -> bool:
        """AVX masks only whole words."""
        return bits <= 64 and (self.has_masks or (self.has("avx") and bits >= 32))

    @property
    def has_fast_gather(self) -> bool:
        """On Intel from Alder Lake and Sapphire Rapids on.

        AMD's never was, and on earlier Intel cores the microcode that mends "Downfall" slows it severalfold.
        """
        return self.has("avx2") and self.has("serialize") and not self.has("sse4a")

    @property
    def streaming(self) -> Streaming | None:
        """The shared cache of Intel's servers is little faster than their memory.

        On Zen 3 a stencil lost 4x by them, when operand and result lay at the same offset in their pages.
        """
        if self.has("sse4a"):
            return None
        return Streaming(2**22 if self.has("avx512f") else 2**24, "llvm.x86.sse.sfence")

    @property
    def llvm_features(self) -> str:
        if not self.has("avx2"):
            return self.features
        return self.features + (",+fast-gather" if self.has_fast_gather else ",+prefer-no-gather")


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
CPUS = {
    cpu: X86("x86_64-unknown-linux-gnu", cpu, features)
    for features, cpus in _CPUS_BY_FEATURES.items()
    for cpu in cpus.split()
}
