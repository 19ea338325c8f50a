"""Weka's ARFF: dense or sparse instances, with at most one relational attribute, the bag."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..columns import ArrayColumn, Column
from ..request import Request
from ..table import Table, named, tidied
from .text import open_text

MOST_CATEGORIES = 100

# Commas and spaces only separate. A token is quoted text, a comment, a brace, or a bare word.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\s,{}%]+""")
_SPECIAL = re.compile(r"""['"%{}]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric": "numbers", "real": "numbers", "integer": "numbers"}
_KINDS |= {"string": "text", "date": "text", "{": "category", "relational": "relational"}


@dataclass
class _Attribute:
    name: str
    kind: str
    categories: list[str] = field(default_factory=list)
    inner: list[_Attribute] = field(default_factory=list)


def read(path: Path, request: Request, wanted: Sequence[str]) -> Table:
    """By Weka's convention the first attribute names the bag, and the last is the label."""
    with open_text(path, request.encoding) as text:
        lines = filter(None, map(_tokens, text))
        outer = _declarations(lines, "@data")
        instances = list(lines)
    nested = [attribute for attribute in outer if attribute.kind == "relational"]
    if len(nested) > 1:
        raise ValueError(f"a bag is one relational attribute, and this file has {len(nested)}")
    table = Table({}, np.arange(1, len(instances) + 1), "instance {}", declares_task=True)
    rows = [_cells(tokens, outer, n, table) for n, tokens in enumerate(instances, start=1)]
    cells = np.array(rows, dtype=object).reshape(len(rows), len(outer)).T
    declared = list(zip(outer, cells, strict=True))
    if nested:
        inner, bags = nested[0].inner, declared.pop(outer.index(nested[0]))[1]
        points = [
            [_cells(tokens, inner, n, table) for tokens in map(_tokens, lines) if tokens]
            for n, lines in enumerate((_unquoted(bag).split("\n") for bag in bags), start=1)
        ]
        if not all(points):
            raise ValueError(f"instance {points.index([]) + 1} has an empty bag; remove it")
        table.instances = np.repeat(np.arange(len(bags)), [len(bag) for bag in points])
        table.rows = table.rows[table.instances]
        declared = [(attribute, values[table.instances]) for attribute, values in declared]
        cells = np.array([point for bag in points for point in bag], dtype=object)
        declared += zip(inner, cells.reshape(-1, len(inner)).T, strict=True)

    names = tidied([attribute.name for attribute, _ in declared])
    table.columns = named(names, [_column(*each, table) for each in declared])
    outside = names[: len(outer) - len(nested)]
    table.label = outside[-1] if outer[-1] not in nested else None
    if nested:
        table.bag = outside[0] if outer[0] not in nested and outside[0] != table.label else None
        table.aside = dict.fromkeys(outside, "outside the bag, and no covariate")
    for name, (attribute, _) in zip(names, declared, strict=True):
        if 0 < len(attribute.categories) <= min(MOST_CATEGORIES, max(len(table.rows) / 2, 2)):
            table.add_parts(name, _flags(name, table.columns[name], attribute.categories))
    table.notes = list(dict.fromkeys(table.notes))
    return table


def _tokens(line: str) -> list[str]:
    if not _SPECIAL.search(line):
        return line.replace(",", " ").split()
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquoted(token: str) -> str:
    """A token's text; "" for a missing value."""
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return "" if token == "?" else token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


def _declarations(lines: Iterator[list[str]], end: str) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for keyword, *rest in lines:
        if keyword.lower() == end and attributes:
            return attributes
        if keyword.lower() == "@attribute":
            if len(rest) < 2 or rest[1].lower() not in _KINDS:
                raise ValueError(f"'@attribute {' '.join(rest[:2])}' declares no type of ARFF")
            attribute = _Attribute(_unquoted(rest[0]), _KINDS[rest[1].lower()])
            if attribute.kind == "category":
                attribute.categories = [_unquoted(token) for token in rest[2:] if token != "}"]
            elif attribute.kind == "relational":
                attribute.inner = _declarations(lines, "@end")
            attributes.append(attribute)
    raise ValueError(f"this ARFF file lacks its {end} line, or its attributes")


def _cells(tokens: list[str], attributes: list[_Attribute], number: int, table: Table) -> list[str]:
    """One token an attribute. A sparse instance leaves out zeros and first categories."""
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        tokens = tokens[:-3]
        table.notes.append("instance weights in braces are not used")
    if tokens[0] == "{":
        given = dict(zip(tokens[1:-1:2], tokens[2:-1:2], strict=False))
        zeros = ("0" if a.kind == "numbers" else repr([*a.categories, ""][0]) for a in attributes)
        cells = [given.pop(str(index), zero) for index, zero in enumerate(zeros)]
        if given or len(tokens) % 2 or tokens[-1] != "}":
            raise ValueError(f"instance {number} must read {{index value, ...}}, counting from 0")
        return cells
    if len(tokens) != len(attributes):
        raise ValueError(
            f"instance {number} has a row of {len(tokens)} values for {len(attributes)} "
            "attributes; a missing value is ?, and text with spaces or commas needs quotes"
        )
    return tokens


def _column(attribute: _Attribute, tokens: Any, table: Table) -> Column:
    texts = {token: _unquoted(token) for token in set(tokens)}
    allowed = {"", *attribute.categories}
    values: dict[str, object] = {}
    for token, text in texts.items():
        try:
            values[token] = float(text or "nan") if attribute.kind == "numbers" else text
            if attribute.kind == "category" and text not in allowed:
                raise ValueError
        except ValueError:
            place = table.place(list(tokens).index(token), attribute.name)
            raise ValueError(f"{place}: {text!r} is not of the declared type") from None
    dtype = float if attribute.kind == "numbers" else object
    return ArrayColumn(np.array([values[token] for token in tokens], dtype), attribute.kind)


def _flags(name: str, column: Column, categories: list[str]) -> dict[str, Column]:
    """One feature of 0 and 1 a category; of two categories, the second says it all."""
    cells = column.text()
    return {
        f"{name}={category}": ArrayColumn(
            np.where(cells == "", np.nan, cells == category), "numbers"
        )
        for category in (categories[1:] if len(categories) == 2 else categories)
    }
