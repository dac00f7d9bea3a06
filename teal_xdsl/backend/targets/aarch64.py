"""64-bit ARM, with NEON's vectors."""

from dataclasses import dataclass

from teal_xdsl.core.target import Target


@dataclass(frozen=True)
class AArch64(Target):
    splits_complex = True

    @property
    def vector_bits(self) -> int:
        return 128

    @property
    def vector_registers(self) -> int:
        return 32

    @property
    def has_fma(self) -> bool:
        return True


_TRIPLE = "aarch64-unknown-linux-gnu"
_CPUS_BY_FEATURES = {
    "+neon": "cortex-a53 cortex-a57 cortex-a72 cortex-a73 thunderx2t99",
    "+neon,+dotprod": "cortex-a55 cortex-a76 cortex-a78 cortex-x1 neoverse-n1 ampere1 apple-m1 apple-m2",
    "+neon,+sve": "a64fx",
    "+neon,+dotprod,+sve": "neoverse-v1 neoverse-v2 neoverse-n2 grace",
}
CPUS = {
    cpu: AArch64(_TRIPLE, cpu, features)
    for features, cpus in _CPUS_BY_FEATURES.items()
    for cpu in cpus.split()
} | {"aarch64": AArch64(_TRIPLE, "generic", "+neon")}
