"""TENLab's map blocks on the workers."""

from pathlib import Path

import pytest

from teal_xdsl.distributed import map_blocks
from teal_xdsl.distributed.cluster import Cluster
from tests.support.shell import run

pytestmark = pytest.mark.usefixtures("client", "scratch")

PROGRAM = """
parallel_define E {
  overload __+__ (p, q) {
    map total { print("from a worker"); p[1] = 7; return sum(q[0]) / 2.0; }
    map pair { q[1] = "changed"; return var[q[0], nil]; }
    reduce { return var[total, pair]; }
  }
  overload __-__ (p, q) {
    map entry { return p[q]; }
    reduce { return entry; }
  }
}
a = [1, 2];
shared = [1.5, 2.5];
b = var[shared, "old"];
using E;
r = a + b;
shared[0] = 9.0;
print(r); print(a); print(b);
print(a - 1);
"""


def test_map_blocks_print_return_and_assign_as_they_do_locally(capsys, monkeypatch):
    Path("p.tl").write_text(PROGRAM)
    names, submit = [], Cluster.submit
    monkeypatch.setattr(
        Cluster, "submit", lambda self, name, *rest: names.append(name) or submit(self, name, *rest)
    )
    assert map_blocks.run(PROGRAM, "p.tl") == 0
    assert names.count("map") == 3
    assert capsys.readouterr().out == run("teal", "run", "p.tl").out


def test_an_error_in_a_map_block_is_the_local_one(client):
    Path("p.tl").write_text(PROGRAM + "print(a - 5);")
    local = run("teal", "run", "p.tl", status=1)
    assert run("teal", "run", "p.tl", "--scheduler", client.scheduler.address, status=1) == local
