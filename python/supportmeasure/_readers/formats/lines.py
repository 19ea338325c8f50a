"""Which line of a text table is the header, and which lines are not data."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from ..cells import looks_numeric
from ..wording import counted, fold_name, option

MARKS = "\t;,|"
FILLER = MARKS + " \n"

_WRAPPED = re.compile(r'[^"]*[^"\t;,| ]"[\t;,|]')  # the end of a name that began a line above
_RULE = re.compile(r"[-=+\s;,|]*")
_UNITS = re.compile(r"([\s;,|\"]*[\[(][^\])]*[\])])+[\s;,|\"]*")
_DITTO = re.compile(r'(?<![^\t;,|]) *" *(?![^\t;,|\n])')
_UNCLOSED = re.compile(r'(?<![^\t;,|]) *"[^"]*$')


def count_marks(line: str) -> int:
    return sum(map(line.count, MARKS))


def uncommented(line: str) -> str:
    """numpy.savetxt writes the names as a comment; but "#" can be a name."""
    return line if re.match(r"#[\t;,|]", line) else line.lstrip("# ")


def _rough_cells(line: str) -> list[str]:
    """The cells that are not empty, well enough to tell a header before the dialect is known."""
    cells = re.findall(r'"[^"]*"|' + (r"[^\t;,|]+" if count_marks(line) else r"\S+"), line)
    return list(filter(None, (cell.strip("\"' \n") for cell in cells)))


def _has_number(line: str) -> bool:
    return any(map(looks_numeric, _rough_cells(line)))


def is_comment(line: str) -> bool:
    """`# 12` and `#note` are comments; `#12,a,0.5` and `#N/A,a,0.5` are rows."""
    return line.lstrip()[:1] == "#" and (line.lstrip()[1:2] in "# " or not _has_number(line))


def find_header(head: Sequence[str], wanted: Sequence[str]) -> int:
    """The row with most of the wanted names; failing that, the one that is most like names."""
    folded = {fold_name(name) for name in wanted}
    width = len(_rough_cells(next(line for line in reversed(head) if line.strip(FILLER))))
    ranks, widths_of_names = {}, set()
    for row, line in enumerate(head, start=1):
        cells, plain = _rough_cells(uncommented(line)), not is_comment(line)
        words = sum(not looks_numeric(cell) for cell in cells)
        if words < len(cells) and len(cells) in widths_of_names:
            break  # numbers below a row of names are data, even if a cell is a wanted name
        separated = plain and count_marks(line) > 0
        names = words == len(cells) > 0 and (separated or abs(words - width) <= 1)
        matches = len(folded.intersection(map(fold_name, cells)))
        ranks[row] = matches, names and plain, names, separated, words == width, words
        widths_of_names |= {words} if names and plain else set()
    row = max(ranks, key=ranks.__getitem__)
    if not ranks[row][0] and _has_number(head[row - 1]):
        raise ValueError(
            f"no row of column names found: row {row} holds numbers; add a header, or give "
            f"{option('header_row')} (0 for none; or {option('format')}, if this is not CSV)"
        )
    while row > 1 and _WRAPPED.match(head[row - 1]):
        row -= 1
    return row


def count_unit_rows(below: Sequence[str]) -> int:
    """Catalogues put units, or a rule of dashes, or both, under the names."""
    for count, line in enumerate(below[:2], start=1):
        if "---" in line and _RULE.fullmatch(line) and not _has_number("".join(below[: count - 1])):
            return count
    if len(below) < 2 or not _has_number(below[1]) or not below[0].strip(FILLER):
        return 0
    return int(
        bool(_UNITS.fullmatch(below[0])) or (below[0][0] in MARKS and not _has_number(below[0]))
    )


def data_lines(
    lines: Iterable[str], first_row: int, header: str, notes: list[str]
) -> Iterator[tuple[int, str]]:
    """The lines below the header that hold data, with their rows in the file."""
    passed, dittos, full = [], list[int](), count_marks(header)
    filled = ((row, line) for row, line in enumerate(lines, first_row) if line.strip(FILLER))
    for (row, line), (_, following) in pairwise(chain(filled, [(0, header)])):
        if line == header or ("#" in line and is_comment(line)):
            passed.append(row)
            continue
        # An open quote in a whole row, above another whole row, would swallow rows.
        if '"' in line and min(count_marks(line), count_marks(following)) >= full:
            odd, next_odd = ((t.count('"') - t.count('\\"')) % 2 for t in (line, following))
            if _DITTO.search(line) and '"' not in _DITTO.sub("", line):
                line, dittos = _DITTO.sub("", line), [*dittos[:1], row]
            elif odd and not next_odd and _UNCLOSED.search(line):
                raise ValueError(f'row {row} has an unmatched quote; a quote inside a cell is ""')
        yield row, line
    if passed:
        what = counted(len(passed), "comment or repeated header line")
        notes.append(f"passed over {what}, from row {passed[0]} on")
    if dittos:
        notes.append(f'a lone " is read as an empty cell, as in row {dittos[0]}')
