"""Run the chosen sections, and print a table for each."""

import compileall
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter

import teal_xdsl as teal
from benchmarks.contenders import PEERS, versions
from benchmarks.machine import describe_hardware, seconds_used_by_others
from benchmarks.options import parse_options
from benchmarks.race import Track
from benchmarks.worker import WorkerError

_QUIET_CORES = 0.1


def main(arguments: list[str] | None = None) -> int:
    options = parse_options(arguments)
    # pip has done this for the peers, but does not for an editable install.
    compileall.compile_dir(Path(teal.__file__).parent, quiet=2)
    peers = (versions(peer) or f"{peer} is not installed and is left out" for peer in PEERS)
    print(f"{describe_hardware()}; threads: {options.threads}.")
    print(f"TEAL {teal.__version__}; {'; '.join(peers)}.\n", flush=True)
    start, used = perf_counter(), seconds_used_by_others()
    with Track(options.threads, options.rounds) as track:
        for section in options.sections:
            try:
                for table in import_module(f"benchmarks.sections.{section}").run(track, options):
                    print(table.render(markdown=options.markdown), flush=True)
            except (WorkerError, teal.TealError, MemoryError) as error:
                track.failures.append(f"{section}: {error}")
    if (cores := (seconds_used_by_others() - used) / (perf_counter() - start)) > _QUIET_CORES:
        # One thread that loses its core holds up the rest, and an OpenMP peer then looks far too slow.
        print(f"Warning: other processes kept {cores:.1f} cores busy, which distorts these ratios.")
    for failure in track.failures:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if track.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
