"""Building and running the C++ programs of ``bench/cpp``."""

import json
import os
import shutil
import signal
import site
import subprocess
from pathlib import Path
from typing import Any

from bench.machine import threads
from bench.peers import MissingTool

SOURCE = Path(__file__).parent / "cpp"
BUILD = Path(__file__).parent / "results" / "build"


def output_of(*command: str | Path | int) -> str:
    """Return what a command prints; if it fails, raise with its messages."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def run(program: str, *arguments: str | Path | int) -> Any:
    """Bring a program up to date, run it, and return the JSON that it prints."""
    time_left = signal.alarm(0)  # building does not count towards a workload's time limit
    for tool in ("cmake", os.environ.get("CXX", "c++").split()[0]):
        if not shutil.which(tool):
            raise MissingTool(f"{tool} is not on the PATH")
    if not (BUILD / "configured").exists():
        prefixes = ";".join(site.getsitepackages())  # where pip puts Eigen
        output_of("cmake", "-S", SOURCE, "-B", BUILD, f"-DCMAKE_PREFIX_PATH={prefixes}")
        (BUILD / "configured").touch()
    output_of("cmake", "--build", BUILD, "--target", program, "--parallel", threads())
    signal.alarm(time_left)
    return json.loads(output_of(BUILD / program, *arguments))
