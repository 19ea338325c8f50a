"""Run a test's function in a new interpreter, for signals, limits and settings read at import."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's process controls")


def run_python(*arguments, env=None, timeout=300):
    """The standard output of a new interpreter that can import the tests' modules."""
    path = os.pathsep.join([str(Path(__file__).parent), *filter(None, [os.getenv("PYTHONPATH")])])
    finished = subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, "PYTHONPATH": path, **(env or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert finished.returncode == 0, finished.stdout[-4000:] + finished.stderr[-4000:]
    return finished.stdout


def isolated(function, **options):
    """The JSON-able result of a module-level function, called in a new interpreter."""
    module, name = function.__module__, function.__name__
    folder = str(Path(sys.modules[module].__file__).parent)
    code = f"import json, sys; sys.path.append({folder!r}); import {module}"
    code += f"; print(json.dumps({module}.{name}()))"
    return json.loads(run_python("-c", code, **options).splitlines()[-1])


def memory_mib(field):
    """A field of /proc/self/status: VmRSS (resident), VmHWM (its peak) or VmSize (mapped)."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
