import sys

from teal_xdsl.plumbing.recursion import deep_recursion


def test_the_limit_stays_raised_until_the_last_user_leaves():
    before = sys.getrecursionlimit()
    first, second = deep_recursion(), deep_recursion()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert sys.getrecursionlimit() >= 10_000
    second.__exit__(None, None, None)
    assert sys.getrecursionlimit() == before
