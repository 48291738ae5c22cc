"""The `ffcore` command."""

import argparse
import signal
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

_INTERRUPTED = 130  # the shells' exit status after Ctrl-C


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line.

    Args:
        arguments: the words after `ffcore`; by default, those of this process.

    Returns:
        The exit status.
    """
    parser = argparse.ArgumentParser(prog="ffcore")
    commands = parser.add_subparsers(dest="command", required=True)

    reproduce = commands.add_parser("reproduce", help="run the notebooks and write their figures")
    reproduce.add_argument("numbers", nargs="*", metavar="NN", help="notebooks (default: all)")
    reproduce.add_argument("--out", type=Path, metavar="DIR", help="write everything here")
    reproduce.add_argument(
        "-p",
        dest="parameters",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a notebook's parameter; results are then named after it, and replace nothing",
    )
    reproduce.add_argument(
        "--timeout", type=int, default=1800, metavar="SECONDS", help="for each cell (default: 1800)"
    )

    lab = commands.add_parser(
        "lab",
        help="open your own copies of the notebooks in JupyterLab",
        epilog="Other options are passed on to JupyterLab.",
        allow_abbrev=False,
    )
    lab.add_argument(
        "--folder", type=Path, default="lab", metavar="DIR", help="of the copies (default: ./lab)"
    )

    options, others = parser.parse_known_args(arguments)
    if options.command == "lab":
        return _lab(lab, options.folder, others)
    return _reproduce(reproduce, parser.parse_args(arguments))


def _reproduce(command: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    from ffcore.cli import jobs, products, runner

    try:
        planned = jobs.plan(options.numbers, dict(options.parameters), options.out)
        for job in planned:
            products.check_writable(job)
    except (ValueError, OSError) as error:
        command.error(str(error))

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as orderly as Ctrl-C
    rows, statuses = [], set()
    for position, job in enumerate(planned, 1):
        name = job.source.stem
        print(f"[{position}/{len(planned)}] {name}", flush=True)
        start = time.monotonic()
        outcome = runner.run(job, timeout=options.timeout)
        seconds = time.monotonic() - start
        rows.append(f"{name:<30} {outcome.status:<11} {seconds:4.0f} s  {outcome.detail}")
        statuses.add(outcome.status)
        if outcome.status == "interrupted":
            break
    print("", *rows, "", f"Figures are in {planned[0].figures}", sep="\n")
    return _INTERRUPTED if "interrupted" in statuses else int("failed" in statuses)


def _lab(command: argparse.ArgumentParser, folder: Path, lab_options: list[str]) -> int:
    from ffcore.cli import lab

    if find_spec("jupyterlab") is None:
        command.error("JupyterLab is not installed; run: pip install jupyterlab")
    folder = folder.expanduser().resolve()
    try:
        outdated = lab.copy_notebooks(folder)
    except (ValueError, OSError) as error:
        command.error(str(error))
    for path in outdated:
        print(f"{path} has your changes, so it is kept. Rename it to get the newer notebook too.")
    lab.launch(folder, lab_options)
    return 0
