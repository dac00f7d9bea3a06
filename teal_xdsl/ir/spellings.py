"""Names that text spells in another way than the IR does.

Other tools refuse an op, type or attribute that they do not know if they know its dialect. So the generic
form puts what TEAL has added to `sparse_tensor` and `builtin` into dialects that they have never heard of.
"""

import re

_OWN_SPARSE = (
    "locate stored value length fiber window union intersect split array pack build append workspace "
    "position space"
)
_TRAVELLING = {f"sparse_tensor.{name}": f"teal_sparse.{name}" for name in _OWN_SPARSE.split()}
_TRAVELLING["builtin.int"] = "teal.int"
OWN_ENCODING = "teal_sparse.encoding"
"""For one whose levels or fill upstream does not have."""
NESTED_CALL = "teal_func.call"
"""For a `func.call` inside an op that other tools do not know, and so take for a table of symbols."""
_AT_HOME = {away: name for name, away in _TRAVELLING.items()} | {
    OWN_ENCODING: "sparse_tensor.encoding",
    NESTED_CALL: "func.call",
}


def travelling_name(name: str) -> str:
    return _TRAVELLING.get(name, name)


def name_in_ir(name: str, text: str) -> str:
    """Also of what release 0.1 gave a name that upstream uses for something else."""
    if name.startswith("shard.") and "!shard.parts" in text:
        return name.replace("shard.", "cluster.")
    if name == "sparse_tensor.assemble" and re.search(r"\bunsorted\b", text):
        return "sparse_tensor.build"
    return _AT_HOME.get(name, name)
