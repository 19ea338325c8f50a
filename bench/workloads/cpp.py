"""The C++ interface, which should be no slower than the same calls from Python."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import supportmeasure as smm
from bench import inputs, native
from bench.agreement import entry_error
from bench.row import LEVEL, Row
from bench.workloads import Workload
from bench.workloads.bags import describe


def interface(n: int, size: int, d: int) -> Iterator[Row]:
    """Run ``bench/cpp/interface.cpp``, then the same steps on the same bags."""
    arrays, y = inputs.bags(n, size, d)
    model = smm.SMM().fit(arrays, y)
    with tempfile.TemporaryDirectory() as folder:
        np.stack(arrays).tofile(Path(folder, "bags.bin"))
        model.save(Path(folder, "python.smm"))
        printed = native.run("interface", folder, n, size, d)
        steps = {
            "gram": (smm.gram, arrays),
            "fit": (smm.SMM().fit, arrays, y),
            "load": (smm.load, Path(folder, "python.smm")),
            "predict": (model.predict, arrays),
            "predict-one": (model.predict, arrays[:1]),
        }
        for step, call in steps.items():
            row = Row(describe(arrays), LEVEL, step, seconds=printed[step])
            result = row.peer("our Python", *call)
            if step == "gram":
                row.check("entries", entry_error(printed["entries"], result[0]), 1e-12)
            else:
                decisions = model.decision_function(arrays)
                row.check("decisions", entry_error(printed["decisions"], decisions), 1e-3)
            yield row


WORKLOADS = [
    Workload("cpp.tiny", interface, 100, size=10, d=5),
    Workload("cpp.usual", interface, 600, size=30, d=8),
]
