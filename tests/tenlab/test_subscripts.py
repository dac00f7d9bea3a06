"""Random subscripts read and write what NumPy's do."""

import numpy as np
import pytest

from tests.tenlab.programs import HIDE, check_lines, literal

TENSOR = np.arange(72).reshape(3, 4, 2, 3)


def draw(rng):
    """The text of some subscripts, and the positions that they select."""
    texts, scalars, others = [], [], []
    for extent in TENSOR.shape[: rng.integers(1, 5)]:
        match rng.integers(3):
            case 0:
                scalars.append(position := int(rng.integers(-extent, extent)))
                texts.append(str(position))
                continue
            case 1:
                bounds = [*rng.integers((-6, -1), (2, 7)).tolist(), int(rng.integers(1, 3))]
                texts.append(":".join(map(str, bounds)))
                others.append(slice(*bounds))
            case _:
                others.append(rng.integers(-extent, extent, [(2,), (1,), (3, 1)][rng.integers(3)]))
                texts.append(literal(others[-1]))
        scalars.append(slice(None))
    return texts, TENSOR[*scalars][*others]


@pytest.mark.parametrize("wrapper", ["", "hide"], ids=["inferred", "boxed"])
def test_reads_and_writes_agree_with_numpy(wrapper):
    rng, cases = np.random.default_rng(len(wrapper)), []
    for _ in range(50):
        texts, chosen = draw(rng)
        subscripts = ", ".join(text if ":" in text else f"{wrapper}({text})" for text in texts)
        source = rng.normal(size=chosen.shape[rng.integers(chosen.ndim + 1) :] if chosen.size else ()) * 50
        written = TENSOR.flatten()
        written[chosen.flatten()] = np.broadcast_to(source, chosen.shape).flatten()
        cases.append((f"t = fresh(); print(t[{subscripts}]);", chosen))
        cases.append((f"t[{subscripts}] = {literal(source)}; print(t);", written.reshape(TENSOR.shape)))
    check_lines(HIDE + f"def fresh() {{ return {wrapper}({literal(TENSOR)}); }}", cases)


def test_var_tensors_share_their_elements():
    cases = [
        ("w = v[1:9:1]; e = w[0]; e[0] = 5; w[1] = 0; print(v);", ("a", [5], None)),
        ("v[[2, 1, 0]] = v; print(v);", (None, [5], "a")),
        ("v[0:3:2] = var[var[1], 2.]; print(v[[-1, 0, 0]]);", (2.0, (1,), (1,))),
        ("v[hide(1)] = v[0]; print(v[hide(-2)]);", (1,)),
        ("print(v[2:1:1]);", ()),
        ("n = [1, 2, 3]; n[1:3:1] = n[0:2:1]; n[0] = [[7.9]]; print(n);", [7, 1, 2]),
        ("print(n[(2:-1:-1)]);", [2, 1, 7]),
    ]
    check_lines(HIDE + 'v = var["a", [1], nil];', cases)
