"""Time supportmeasure beside its peers, and check that the results agree.

Needs Linux. Real data comes from the folder in SMM_DATA. The exit status is 1 if a workload fails
or disagrees with a peer; a missed target is only reported.
"""

import argparse
import shlex
import sys
import time
from pathlib import Path

from bench import machine, native


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="such as bags, bags.d3 or '*.tiny' (default: all)")
    add("--list", action="store_true", help="list the workloads")
    add("--smoke", action="store_true", help="check agreement on tiny inputs, without targets")
    add("--threads", type=int, choices=range(1, machine.threads() + 1), metavar="N", help="cores")
    add("--isa", choices=["avx2"], help="hold every contestant to this instruction set")
    results = Path(__file__).parent / "results"
    add("--out", type=Path, default=results, metavar="DIR", help="default: bench/results")
    return parser


def _peaks(isas: list[str]) -> str:
    try:
        native.measure_peaks(isas)
    except native.MissingTool as reason:
        return f"skipped, {reason}"
    return "; ".join(
        f"{isa} {precision} {one:.0f} / {every:.0f}"
        for isa, peaks in native.PEAKS.items()
        for precision, (one, every) in peaks.items()
    )


def main() -> int:
    """Run the command."""
    parser = _parser()
    options = parser.parse_args()
    machine.configure(options.threads, options.isa)

    # The libraries read their settings as they load, so they are imported only now.
    import supportmeasure as smm
    from bench import peers, report, runner, timing, workloads

    try:
        selected = workloads.select(options.names)
    except LookupError as error:
        parser.error(str(error))
    if options.list:
        print("\n".join(workload.name for workload in selected))
        return 0

    start = time.monotonic()
    setting = {"Command": f"`{shlex.join(['python', '-m', 'bench', *sys.argv[1:]])}`"}
    setting.update(machine.describe())
    if options.isa:
        setting["Instruction set"] += " (intelex has no such switch, and is not held to it)"
    if options.smoke:
        timing.hurry()
    else:
        peaks = _peaks(smm.build_info()["available_isas"])
        setting["FMA peak in GFLOP/s, one thread / all"] = peaks
    for peer in (peers.PYTORCH, peers.NUMBA, peers.INTELEX):
        peers.is_installed(peer)  # imported once here, and not again in each workload's process
    print(*(f"{key}: {value}" for key, value in setting.items()), "", report.HEADER, sep="\n")

    rows = []
    try:
        for workload in selected:
            sys.stdout.flush()
            for row in runner.run(workload, options.smoke):
                rows.append(row)
                print(report.line(row))
    finally:
        setting["Duration"] = f"{time.monotonic() - start:.0f} s"
        report.write(options.out, setting, rows)
    print(f"\n{report.summary(rows)} Took {setting['Duration']}; the report is in {options.out}.")
    return int(any(row.verdict == "FAILED" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
