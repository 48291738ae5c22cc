"""The `ffcore` command."""

import argparse
import signal
import time
from collections.abc import Sequence
from pathlib import Path


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    parser = argparse.ArgumentParser(prog="ffcore")
    commands = parser.add_subparsers(dest="command", required=True)
    command = commands.add_parser("reproduce", help="run the notebooks and write their figures")
    command.add_argument("numbers", nargs="*", metavar="NN", help="notebooks to run (default: all)")
    command.add_argument("--out", type=Path, metavar="DIR", help="write everything here")
    command.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook's parameter; products then go to figures/local",
    )
    command.add_argument(
        "--timeout", type=int, default=1800, metavar="SECONDS", help="for each cell (default: 1800)"
    )
    options = parser.parse_args(arguments)

    from ffcore import reproduce

    try:
        jobs = reproduce.plan(options.numbers, dict(options.parameters), options.out)
        jobs[0].figures.mkdir(parents=True, exist_ok=True)
    except (ValueError, OSError) as error:
        command.error(str(error))

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as orderly as Ctrl-C
    rows, statuses = [], set()
    for position, job in enumerate(jobs, 1):
        print(f"[{position}/{len(jobs)}] {job.source.stem}", flush=True)
        start = time.monotonic()
        outcome = reproduce.run(job, timeout=options.timeout)
        seconds = time.monotonic() - start
        rows.append(
            f"{job.source.stem:<30} {outcome.status:<11} {seconds:4.0f} s  {outcome.detail}"
        )
        statuses.add(outcome.status)
        if outcome.status == "interrupted":
            break
    print("", *rows, "", f"Figures are in {jobs[0].figures}", sep="\n")
    return 130 if "interrupted" in statuses else int("failed" in statuses)
