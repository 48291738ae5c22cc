"""Running another program from a test."""

import os
import subprocess

from ffcore.io import locations


def run(*command, cwd=locations.ROOT, **environment):
    """What the command prints. The test fails, with the end of that, unless it succeeds."""
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-3000:]
    return done.stdout
