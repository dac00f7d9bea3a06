"""`teal check`: try what a plug-in defines on random programs, against dense loops in NumPy."""

import argparse
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import mkdtemp

import numpy as np

from teal_xdsl.cli.checking.laws import broken_law
from teal_xdsl.cli.checking.programs import Case
from teal_xdsl.cli.checking.subjects import Subject
from teal_xdsl.cli.command import STANDARD_STREAM, interruptible, make_parser, run_command, write_output
from teal_xdsl.cli.isolation import BOUNDS_CHECKS, CrashError, isolated
from teal_xdsl.cli.options import add_extension_options, positive
from teal_xdsl.core.operators import Operator
from teal_xdsl.driver.blame import blaming_plugins
from teal_xdsl.driver.compiler import Compilation, pipeline_for
from teal_xdsl.driver.definitions import define, definitions_in
from teal_xdsl.driver.extensions import Extensions
from teal_xdsl.driver.request import Request
from teal_xdsl.errors import TealError
from teal_xdsl.runtime.execution.dispatch import Dispatcher
from teal_xdsl.runtime.kernel import Kernel, evaluate
from teal_xdsl.runtime.tensor import from_coo
from teal_xdsl.runtime.tuning.comparison import compare

DESCRIPTION = """\
Check a plug-in's level formats, operators and steps, and the passes that --before and --after place.
Each is used in random programs, whose answers must be those of dense loops in NumPy. They run in a
child process, with every access tested. The exit status is 1 if any fails."""
EXAMPLES = """
  teal check skyline.py
  teal check merge_exp.py --before teal-plan:merge-exp --count 100
"""
_SECONDS_FOR_A_CASE = 120
_TOLERANCE = 1e-9
_REFUSED = "cannot apply the step"


def main(arguments: Sequence[str]) -> int:
    parser = make_parser("teal check", DESCRIPTION, EXAMPLES)
    add = parser.add_argument
    add("files", nargs="*", metavar="PLUGIN", help="a file to check; one from --load is only loaded")
    add("--count", type=positive, default=30, metavar="N", help="programs for each; default: 30")
    add("--seed", type=int, default=0, metavar="N", help="another gives other programs")
    add_extension_options(parser)
    return run_command(parser, _check, arguments)


def _check(options: argparse.Namespace) -> None:
    with interruptible(), blaming_plugins():
        extensions = Extensions.of([*options.load, *options.files], options.placements)
        pipeline_for(Request("", extensions=extensions))
        modules = define(replace(Extensions.of(options.files), installed=()))
        subjects = [Subject(each) for module in modules for each in definitions_in(module)]
        if options.placements:
            subjects.append(Subject(None, extensions.placements))
        if not subjects:
            raise TealError(
                "there is no level format, operator or step to check; place a pass with --before or --after"
            )
        # Each child would otherwise import the compiler anew.
        Compilation(Request("y(i) = x(i)")).object_code()
        evaluate("y(i) = x(i)", x=[1.0])
        failed = [str(each) for each in subjects if not _check_subject(each, extensions, options)]
    if failed:
        raise TealError(f"the check fails for the {', the '.join(failed)}")


def _check_subject(subject: Subject, extensions: Extensions, options: argparse.Namespace) -> bool:
    def say(text: str) -> None:
        write_output(STANDARD_STREAM, f"{subject}: {text}\n")

    if isinstance(subject.definition, Operator) and (law := broken_law(subject.definition)):
        say(law)
        return False
    random, agreeing, refusals = Random(f"{options.seed} {subject}"), 0, list[str]()
    checked = replace(extensions, placements=(*subject.placements, BOUNDS_CHECKS))
    for _ in range(int(options.count)):
        case, schedule = subject.draw(random)
        try:
            fault = isolated(partial(_fault_in, case, schedule, checked), _SECONDS_FOR_A_CASE)
        except CrashError as error:
            fault = f"the program {error}"
        except (TealError, MemoryError) as error:
            fault = str(error)
        if fault is None:
            agreeing += 1
        elif _REFUSED in fault:
            refusals.append(fault)
        else:
            say(f"{fault}\n  {_command_for(case, schedule, subject, extensions)}")
            return False
    if not agreeing:
        say(f"no program ran{''.join(f'; {reason}' for reason in refusals[:1])}")
        return False
    say(f"{agreeing} programs agree" + f", and {len(refusals)} schedules were refused" * bool(refusals))
    return True


def _fault_in(case: Case, schedule: str | None, extensions: Extensions) -> str | None:
    operands: dict[str, object] = {}
    for name, array in case.operands.items():
        operands[name] = packed = from_coo(
            array.nonzero(), array[array.nonzero()], array.shape, case.formats[name]
        )
        if not (verdict := compare(array, packed.to_numpy(), 0)).agrees:
            return f"{name}, packed and unpacked in Python, {verdict.text}"
    request = Request(
        case.statement, "<program>", formats=case.formats, schedule=schedule, extensions=extensions
    )
    verdict = compare(case.answer, np.asarray(Kernel(Dispatcher(request))(**operands)), _TOLERANCE)
    return None if verdict.agrees else f"the result {verdict.text}"


def _command_for(case: Case, schedule: str | None, subject: Subject, extensions: Extensions) -> str:
    """That runs the case again. Its operands go to a new folder."""
    folder, words = Path(mkdtemp(prefix="teal-check-")), ["teal", "run", case.statement]
    for name, array in case.operands.items():
        np.save(folder / f"{name}.npy", array)
        words.append(f"{name}={folder / name}.npy")
    options = [("-f", f"{name}:{format}") for name, format in case.formats.items() if format != "dense"]
    options += [("-s", schedule)] if schedule else []
    options += [("--load", file.path) for file in extensions.files]
    options += [(f"--{each.side}", f"{each.anchor}:{each.passes}") for each in subject.placements]
    return shlex.join([*words, *(word for option in options for word in option)])
