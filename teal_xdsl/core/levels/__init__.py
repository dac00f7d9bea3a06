"""The level formats, one to a file. Plug-ins add theirs to the same table."""

from teal_xdsl.core.levels.bitmap import Bitmap
from teal_xdsl.core.levels.compressed import Compressed
from teal_xdsl.core.levels.definition import LEVELS, Holds, LevelKind, LocatedLevel, WalkedLevel
from teal_xdsl.core.levels.dense import Dense
from teal_xdsl.core.levels.diagonals import Diagonals
from teal_xdsl.core.levels.ellpack import Ellpack
from teal_xdsl.core.levels.singleton import Singleton

__all__ = ["DENSE", "LEVELS", "Holds", "LevelKind", "LocatedLevel", "WalkedLevel"]

DENSE = Dense()
LEVELS.build_in([DENSE, Compressed(), Singleton(), Bitmap(), Ellpack(), Diagonals()])
