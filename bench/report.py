"""The results as a Markdown table, a JSON file and a chart."""

import json
from collections import Counter
from dataclasses import asdict
from math import inf
from pathlib import Path

from bench.row import Row

HEADER = """\
| workload | work | ours | fastest peer | ratio | target | verdict | agreement | FMA peak | memory \
| notes |
|---|---|--:|---|--:|---|---|---|--:|--:|---|"""

METHOD = """\
Times are the shortest of six or more calls; a call of over 1.5 s runs once.
The ratio is the fastest peer's time over ours.
Where a target names a slower peer, the verdict gives the ratio to that one.
"Single" is `kernel_tol=1e-5` and "double" is `kernel_tol=0`; the notes name the path that ran.
Solvers get as `tol` the KKT gap that the fastest peer reached, recomputed in double precision.
The share of the FMA peak counts 2d operations for each pair of points in the upper triangle, so it
leaves out the exponential; for Gaussians it counts 6d, or d^3/3 + 2d^2 with full covariances.
Memory is the peak growth of the resident set beyond the input."""


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms")
    return f"{seconds * scale:.3g} {unit}"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 99.5 else f"{ratio:.3g}x"


def _target(row: Row) -> str:
    parts = []
    if row.target:
        ratio, peers, share = row.target
        alternative = f" or {share:.0%} of peak" if share else ""
        parts.append(f"{_times(ratio)} {' / '.join(peers)}".strip() + alternative)
    if row.memory is not None and row.memory_limit != inf:
        parts.append(f"{row.memory_limit:,.0f} MiB")
    return ", ".join(parts)


def line(row: Row) -> str:
    """Return a row as a line of the table."""
    fastest, verdict = row.fastest(), row.verdict
    if row.target and (named := row.fastest(row.target.peers)) not in (None, fastest):
        verdict += f" ({_times(row.ratio(row.target.peers))} {named})"
    checks = [
        f"{quantity} {value:.1e}" + ("" if value <= limit else f" > {limit:.1e}")
        for quantity, (value, limit) in row.checks.items()
    ]
    notes = [row.path and f"{row.path} path", *row.notes, row.skipped, row.failed]
    cells = [
        row.name,
        row.work,
        _duration(row.seconds) if row.seconds else "",
        f"{fastest} {_duration(row.peers[fastest])}" if fastest else "",
        _times(row.ratio()) if fastest else "",
        _target(row),
        verdict,
        ", ".join(checks),
        f"{row.peak_share:.0%}" if row.peak_share else "",
        "" if row.memory is None else f"{row.memory:,.0f} MiB",
        "; ".join(filter(None, notes)),
    ]
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def summary(rows: list[Row]) -> str:
    """Count the verdicts."""
    counts = Counter(row.verdict for row in rows)
    return (
        f"{len(rows)} rows: " + ", ".join(f"{n} {verdict}" for verdict, n in counts.items()) + "."
    )


def write(folder: Path, setting: dict[str, str], rows: list[Row]) -> None:
    """Write ``speed.md``, ``speed.json`` and ``speed.png``."""
    folder.mkdir(parents=True, exist_ok=True)
    facts = "\n".join(f"- {key}: {value}" for key, value in setting.items())
    table = "\n".join([HEADER, *map(line, rows)])
    sections = ["# Speed and memory", facts, METHOD, summary(rows), table]
    (folder / "speed.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    records = [{**asdict(row), "ratio": row.ratio(), "verdict": row.verdict} for row in rows]
    # JSON has no infinity: the round trip turns it into null.
    records = json.loads(json.dumps(records), parse_constant=lambda _: None)
    (folder / "speed.json").write_text(json.dumps({"setting": setting, "rows": records}, indent=1))
    _chart(folder / "speed.png", [row for row in rows if row.ratio()])


def _chart(path: Path, rows: list[Row]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.2 + 0.17 * len(rows)), layout="constrained")
    axes = figure.subplots()
    ratios = [row.ratio() for row in rows]
    bars = axes.barh(
        [row.name for row in rows],
        [ratio - 1 for ratio in ratios],
        left=1,
        color=["#0072b2" if ratio >= 1 else "#d55e00" for ratio in ratios],
    )
    labels = [f"{_times(row.ratio())} {row.fastest()}" for row in rows]
    axes.bar_label(bars, labels, padding=3, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(min([1, *ratios]) / 8, max([1, *ratios]) * 12))
    axes.set(ylim=(len(rows), -1), xlabel="times as fast as the fastest peer")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params(axis="y", labelsize=7, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)
    figure.savefig(path, dpi=120)
