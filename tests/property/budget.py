"""How many examples a property gets. HYPOTHESIS_PROFILE=long draws many more, and new ones on each run."""

import os

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

IS_LONG = os.environ.get("HYPOTHESIS_PROFILE") == "long"
SCALE = 50 if IS_LONG else 1


def examples(count):
    """Calls a test with `random`, a `random.Random` whose choices Hypothesis makes and shrinks."""
    configure = settings(
        max_examples=count * SCALE,
        derandomize=not IS_LONG,
        deadline=None,
        # Each step of shrinking compiles a program, and a failure would take minutes to report.
        phases=tuple(Phase) if IS_LONG else (Phase.generate,),
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        print_blob=True,
    )
    return lambda test: configure(given(random=st.randoms(use_true_random=False))(test))
