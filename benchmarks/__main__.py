"""Run the chosen sections, and print a table for each."""

import sys
from importlib import import_module

import teal_xdsl as teal
from benchmarks.contenders import PEERS, versions
from benchmarks.machine import describe_hardware
from benchmarks.options import parse_options
from benchmarks.race import Track
from benchmarks.worker import WorkerError


def main(arguments: list[str] | None = None) -> int:
    options = parse_options(arguments)
    peers = (versions(peer) or f"{peer} is not installed and is left out" for peer in PEERS)
    print(f"{describe_hardware()}; threads: {options.threads}.")
    print(f"TEAL {teal.__version__}; {'; '.join(peers)}.\n", flush=True)
    with Track(options.threads, options.rounds) as track:
        for section in options.sections:
            try:
                for table in import_module(f"benchmarks.sections.{section}").run(track, options):
                    print(table.render(markdown=options.markdown), flush=True)
            except (WorkerError, teal.TealError, MemoryError) as error:
                track.failures.append(f"{section}: {error}")
    for failure in track.failures:
        print(f"error: {failure}", file=sys.stderr)
    return 1 if track.failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
