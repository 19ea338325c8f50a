"""Tables in the manual's pages. Each stands between ``<!-- its name -->`` and ``<!-- end -->``."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
Rows = Sequence[Mapping[str, object]]


def markdown(rows: Rows) -> str:
    """Return rows with the same keys as a table."""
    columns = list(rows[0])
    lines = [columns, ["---"] * len(columns)]
    lines += [[str(row.get(column, "")) for column in columns] for row in rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _block(page: Path, name: str) -> re.Match[str]:
    pattern = rf"<!-- {re.escape(name)} -->\n(.*?)<!-- end -->"
    if match := re.search(pattern, page.read_text(encoding="utf-8"), re.DOTALL):
        return match
    raise LookupError(f"{page} has no '<!-- {name} -->' followed by '<!-- end -->'")


def write(page: Path, name: str, text: str) -> None:
    """Replace what stands between a table's markers."""
    block = _block(page, name)
    before, after = block.string[: block.start(1)], block.string[block.end(1) :]
    page.write_text(f"{before}\n{text}\n{after}", encoding="utf-8")


def merged(page: Path, name: str, rows: Rows, order: Sequence[str]) -> Rows:
    """Return the page's rows with these in their place. `order` lists the first cells to keep."""
    lines = [line for line in _block(page, name)[1].splitlines() if line.startswith("|")]
    cells = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    earlier = [dict(zip(cells[0], line, strict=True)) for line in cells[2:]]
    by_name = {next(iter(row.values())): row for row in [*earlier, *rows]}
    return [by_name[first] for first in order if first in by_name]
