"""Write `constraints.txt`: uv resolves each supported Python and platform, from wheels alone.

Versions that are already pinned are kept wherever they can be. Arguments go to `uv pip compile`,
so `--upgrade` or `--upgrade-package NAME` moves them. Run it from the repository's root.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.requirements import Requirement

CONSTRAINTS = Path("constraints.txt")
HEADER = "# Written by `make pins`. The committed outputs were made with Linux and Python 3.11.\n"
OLDEST_MACOS = "14.0"
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PLATFORMS = {  # uv's name, and then `sys_platform` and `platform_machine`
    "x86_64-manylinux_2_28": ("linux", "x86_64"),
    "aarch64-manylinux_2_28": ("linux", "aarch64"),
    "aarch64-apple-darwin": ("darwin", "arm64"),
    "x86_64-apple-darwin": ("darwin", "x86_64"),
    "x86_64-pc-windows-msvc": ("win32", "AMD64"),
}
UNSUPPORTED = {("x86_64-apple-darwin", "3.14")}  # numba has no release for it
TARGETS = [(pl, py) for pl in PLATFORMS for py in PYTHONS if (pl, py) not in UNSUPPORTED]
IS = "sys_platform == '{}' and platform_machine == '{}'"
IS_NOT = "(sys_platform != '{}' or platform_machine != '{}')"

Target = tuple[str, str]  # a platform and a Python


def pinned_for(platform: str, python: str) -> str:
    """The lines of today's constraints that apply to one target, without their markers."""
    system, machine = PLATFORMS[platform]
    target = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    lines = CONSTRAINTS.read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    applying = [pin for pin in pins if pin.marker is None or pin.marker.evaluate(target)]
    return "".join(f"{pin.name}{pin.specifier}\n" for pin in applying)


def resolve(platform: str, python: str, options: list[str]) -> list[str]:
    """Each requirement as `name==version`, for the first release of that Python."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "pins.txt")
        output.write_text(pinned_for(platform, python), encoding="utf-8")  # uv prefers these
        command = [sys.executable, "-m", "uv", "pip", "compile", "pyproject.toml", "--extra=dev"]
        command += [f"--python-platform={platform}", f"--python-version={python}.0"]
        command += ["--only-binary=:all:", "--no-annotate", "--no-header", "--quiet"]
        command += [f"--output-file={output}", *options]
        environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
        subprocess.run(command, env=environment, check=True)
        return output.read_text(encoding="utf-8").split()


def marker(chosen: set[Target], needed: set[Target]) -> str:
    """A marker that picks the `chosen` targets out of those that need a package at all."""
    platforms, pythons = (set(column) for column in zip(*chosen, strict=True))
    if {(pl, py) for pl, py in needed if py in pythons} == chosen:
        return " or ".join(f"python_version == '{python}'" for python in sorted(pythons))
    if {(pl, py) for pl, py in needed if pl in platforms} == chosen:
        others = {platform for platform, _ in needed} - platforms
        if len(others) < len(platforms):
            return " and ".join(IS_NOT.format(*PLATFORMS[name]) for name in sorted(others))
        return " or ".join(IS.format(*PLATFORMS[name]) for name in sorted(platforms))
    return " or ".join(
        f"{IS.format(*PLATFORMS[platform])} and python_version == '{python}'"
        for platform, python in sorted(chosen)
    )


def main() -> None:
    """Resolve every target, and merge the results."""
    targets_of: dict[str, dict[str, set[Target]]] = defaultdict(lambda: defaultdict(set))
    with ThreadPoolExecutor(len(PLATFORMS)) as pool:
        resolutions = list(pool.map(lambda target: resolve(*target, sys.argv[1:]), TARGETS))
    for target, pins in zip(TARGETS, resolutions, strict=True):
        for pin in pins:
            targets_of[pin.partition("==")[0]][pin].add(target)
    lines = [HEADER]
    for _, versions in sorted(targets_of.items()):
        needed = set().union(*versions.values())
        for pin, chosen in versions.items():
            lines.append(f"{pin}\n" if chosen == needed else f"{pin} ; {marker(chosen, needed)}\n")
    CONSTRAINTS.write_text("".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
