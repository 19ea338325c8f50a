"""Time supportmeasure beside its peers, and compare their results.

Needs Linux. Real data comes from the folder in SMM_DATA. The exit status is 1 if a workload fails,
or disagrees with a peer that computes the same thing.
"""

import argparse
import sys
import time
from pathlib import Path

from bench import machine, page
from bench.selection import select


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="such as jobs or jobs.cohort (default: all)")
    add("--list", action="store_true", help="list the workloads")
    add("--smoke", action="store_true", help="tiny inputs; the times mean nothing")
    add("--threads", type=int, choices=range(1, machine.threads() + 1), metavar="N", help="cores")
    add("--isa", choices=["avx2"], help="hold every contestant to this instruction set")
    add("--write", nargs="?", type=Path, const=page.DOCS / "benchmarks.md", metavar="PAGE",
        help="put the rows into the page (default: docs/benchmarks.md)")  # fmt: skip
    return parser


def main() -> int:
    """Run the command."""
    parser = _parser()
    options = parser.parse_args()
    machine.configure(options.threads, options.isa)

    # The libraries read their settings as they load, so they are imported only now.
    from bench import peers, runner, timing
    from bench.workloads.catalogue import ROW_NAMES, WORKLOADS

    try:
        names = select(WORKLOADS, options.names)
    except LookupError as error:
        parser.error(str(error))
    if options.list:
        print("\n".join(names))
        return 0
    if options.smoke:
        timing.hurry()
    for peer in (peers.PYTORCH, peers.NUMBA, peers.INTELEX):
        peers.is_installed(peer)  # imported once here, and not again in each workload's process

    start, failed = time.monotonic(), False
    setting = page.markdown([{"": key, "value": v} for key, v in machine.describe().items()])
    print(setting, flush=True)
    if options.write and not options.isa:
        page.write(options.write, "machine", setting)
    for name in names:
        try:
            rows = runner.run(name, options.smoke)
        except runner.SKIPPED as reason:
            print(f"{name}: skipped, {reason}", flush=True)
            continue
        except runner.Failure as reason:
            print(f"{name}: FAILED, {reason}", flush=True)
            failed = True
            continue
        print(*(" | ".join(row.values()) for row in rows), sep="\n", flush=True)
        if options.write:
            table = options.isa or name.split(".")[0]
            rows = page.merged(options.write, table, rows, ROW_NAMES)
            page.write(options.write, table, page.markdown(rows))
    print(f"\nTook {time.monotonic() - start:.0f} s.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
