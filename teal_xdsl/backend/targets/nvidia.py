"""NVIDIA's GPUs. PTX is for the oldest that has all of TEAL's instructions, and runs on any later one."""

from dataclasses import dataclass

from teal_xdsl.core.target import WARP, Target


@dataclass(frozen=True)
class Nvidia(Target):
    is_device = True
    splits_complex = True

    def lanes(self, bits: int) -> int:
        return WARP

    @property
    def vector_bits(self) -> int:
        return 32 * WARP

    @property
    def vector_registers(self) -> int:
        return 255

    @property
    def has_fma(self) -> bool:
        return True

    @property
    def llvm_features(self) -> str:
        """The first version of PTX in which a kernel's parameters may take more than 4 kB."""
        return "+ptx81"


_TRIPLE = "nvptx64-nvidia-cuda"
GPUS = {"sm_80": Nvidia(_TRIPLE, "sm_80", ""), "sm_80+tf32": Nvidia(_TRIPLE, "sm_80", "+tf32")}
