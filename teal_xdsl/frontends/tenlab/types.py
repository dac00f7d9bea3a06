"""What the compiler knows about a value: the kinds that it may have, and perhaps its rank."""

from dataclasses import dataclass
from enum import IntFlag

MAX_RANK = 64


class Kind(IntFlag):
    """A box holds one of these as its tag; a type holds a set of them."""

    INT = 1
    FLOAT = 2
    STRING = 4
    NIL = 8
    VAR = 16

    @property
    def words(self) -> list[str]:
        return [str(each.name).lower() for each in self]


NUMERIC = Kind.INT | Kind.FLOAT


@dataclass(frozen=True)
class Type:
    kinds: Kind
    rank: int | None = None
    """Of the value if it is numeric."""
    length: int | None = None
    """Of a vector. It tells the rank of `zeros(vector)`."""

    @property
    def has_known_entries(self) -> bool:
        return self.kinds in (Kind.INT, Kind.FLOAT)

    @property
    def is_scalar(self) -> bool:
        """Whether it lives in a register. Any other value is a box."""
        return self.has_known_entries and self.rank == 0

    def join(self, other: "Type") -> "Type":
        """The type of a value that has either type."""
        first = self if self.kinds & NUMERIC else other
        second = other if other.kinds & NUMERIC else first
        rank = first.rank if first.rank == second.rank else None
        return Type(self.kinds | other.kinds, rank, first.length if first.length == second.length else None)

    def fits(self, other: "Type") -> bool:
        """Whether every value of this type has the other's kind and rank."""
        has_rank = other.rank in (None, self.rank) or not self.kinds & NUMERIC
        return self.kinds in other.kinds and has_rank

    def narrowed(self, kinds: Kind, rank: int | None = None) -> "Type":
        """What a value is known to be once it has passed a check for these kinds and this rank."""
        if not self.kinds & kinds or rank not in (None, self.rank):
            return Type(self.kinds & kinds or kinds, rank)
        return Type(self.kinds & kinds, self.rank, self.length)

    def __str__(self) -> str:
        entries = {Kind.INT: "an int", Kind.FLOAT: "a float", NUMERIC: "a numeric"}.get(self.kinds & NUMERIC)
        form = {0: "scalar", 1: "vector", 2: "matrix", None: "tensor"}.get(self.rank)
        others = {Kind.VAR: "a var-tensor", Kind.STRING: "a string", Kind.NIL: "nil"}
        numeric = [f"{entries} {form or f'tensor of rank {self.rank}'}"] if entries else []
        return " or ".join(numeric + [text for kind, text in others.items() if kind in self.kinds])


UNREACHED = Type(Kind(0))
ANY = Type(~Kind(0))
INT, FLOAT = Type(Kind.INT, 0), Type(Kind.FLOAT, 0)
STRING, NIL, VAR = Type(Kind.STRING), Type(Kind.NIL), Type(Kind.VAR)
