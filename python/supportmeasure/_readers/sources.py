"""From any source to a study: its points, then what the sheet and the table say of each bag."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from .._calls.options import running
from .annotations import annotate
from .bags import find_bags, refuse_totals
from .facts import describe
from .folders import read_files
from .formats import EXTENSIONS, extension, open_table
from .layout import choose_layout, find_roles, match_layout
from .paths import Listing, are_parts, ids_of, is_path, list_files
from .request import Layout, Request
from .rows import locate_points, read_rows
from .sheet import join, open_sheet
from .study import Points, Study
from .table import Table
from .wording import counted, listing, option


def read_study(source: Any, request: Request, model: Layout | None = None) -> Study:
    """With a `model`'s layout, read as for that model."""
    if model is not None:
        request, model = _remembering(request, model)
    with running(None, request.verbose) as (_, show):
        return _read(source, replace(request, show=show), model)


def _read(source: Any, request: Request, model: Layout | None) -> Study:
    sheet, files = open_sheet(request), list_files(source, request)
    table, paths = _open(source, files, sheet, request, model)
    # A glob or a list may pick some of the sheet's files, and new data some of its bags.
    strict = model is None and (not paths or bool(files and files.folder))
    joined = None
    if paths:
        if sheet is not None:
            joined = join(sheet, ids_of(paths), paths, request.by, strict)
        points = read_files(paths, table, sheet, request, model)
        id_name = joined.key if joined and joined.key else "file"
    else:
        points = _read_table(table, sheet, request, model)
        id_name = "+".join(points.layout.keys) or points.layout.id or "row"
        if sheet is not None:
            if not (points.layout.keys or points.layout.id):
                raise ValueError(
                    f"{option('sheet')} has one row a bag; name them with {option('by')}"
                )
            joined = join(sheet, points.bags.ids, [], points.layout.keys, strict)
    if model is None:
        points.layout.spillover = points.bags.table.spillover
    if not len(points.measures) and model is None:
        raise ValueError(f"every row has a gap, so {option('drop_gaps', True)} leaves nothing")
    if files and files.passed_over:
        others = listing(path.name for path in files.passed_over)
        points.bags.table.notes.append(f"passed over {others}")

    holders = [points.bags] if joined is None else [joined, points.bags]
    study = annotate(points, holders, id_name, request, is_new=model is None)
    study.facts[:0] = describe(study, holders, table.name, request)
    return study


def _remembering(request: Request, model: Layout) -> tuple[Request, Layout]:
    model = replace(
        model,
        missing=[*model.missing, *request.missing],
        drop_gaps=model.drop_gaps or request.drop_gaps,
    )
    remembered = ("header_row", "layer", "compensate")
    settings = {name: getattr(model, name) for name in remembered if getattr(request, name) is None}
    return replace(request, missing=model.missing, covariates=[], **settings), model


def _open(
    source: Any, files: Listing | None, sheet: Table | None, request: Request, model: Layout | None
) -> tuple[Table, list[Path]]:
    """The table; or the first of the files that hold one bag each, and all their paths."""
    keys = request.by or (model.keys if model else [])
    wanted = [*request.columns(), *keys, *(model.number_columns() if model else [])]
    if files is None:
        source = Path(source) if is_path(source) else source
        table = open_table(source, request, wanted)
        is_bag = table.is_bag or (model is not None and model.file_per_bag and not keys)
        if is_bag and not isinstance(source, Path):
            raise ValueError(f"the model was trained on bags; name their ids with {option('by')}")
        return table, [source] if is_bag else []
    if not files.paths:
        raise ValueError("source lists no files of data")
    table = open_table(files.paths[0], request, wanted)
    if (request.format or EXTENSIONS.get(extension(files.paths[0]))) == "parquet":
        from .formats.parquet import read_parts

        if any(map(table.matches, keys)) or (are_parts(files) and (keys or sheet is None)):
            table = read_parts(files.paths, partitioned=files.folder is not None)
            table.name = f"{len(files.paths):,} Parquet files"
            return table, []
    if unknown := [key for key in request.by if sheet is None or not sheet.matches(key)]:
        raise ValueError(
            f"{option('by', unknown[0])}: each file is one bag, so this can only name the column "
            "of the sheet that holds the files' names"
        )
    if model is not None and not (model.file_per_bag or model.keys):
        raise ValueError("the model was trained on single rows, not on bags; give it one table")
    return table, files.paths


def _read_table(
    table: Table, sheet: Table | None, request: Request, model: Layout | None
) -> Points:
    keys = [table.find(key, option("by")) for key in request.by]
    roles = find_roles(table, sheet, request)
    if model is None:
        keys = keys or [*filter(None, [table.bag])]
        roles.label = roles.label or table.label
        bags = find_bags(table, keys)
        choice = choose_layout(bags, keys, roles, request)
    else:
        if keys and not (model.keys or model.file_per_bag):
            raise ValueError(f"{option('by')}: this model was trained on single rows, not on bags")
        remedy = f"Name the bag ids with {option('by')}. "
        if not keys and model.keys and table.bag and not table.matches(model.keys[0]):
            keys = [table.bag]
        found = keys or [table.find(key, "the model's columns", remedy) for key in model.keys]
        layout = replace(model, bag=request.by or model.bag)
        if layout.id and not table.matches(layout.id):
            table.notes.append(f"there is no column {layout.id!r}, so the rows are numbered")
            layout.id = None
        bags = find_bags(table, found)
        choice = match_layout(table, layout, request, "the model's columns")
    if choice.numbers.decimal == ",":
        table.notes.append("numbers have decimal commas")
    if row_id := choice.layout.id:
        # These only name the predictions, so they may repeat or be empty.
        codes, names = table.columns[table.find(row_id, option("id"))].distinct
        refuse_totals(table, row_id, codes, names)
        bags.ids = names[codes]
    elif bags.codes is None and (skipped := table.rows[-1] - table.rows[0] + 1 - len(table.rows)):
        table.notes.append(
            f"the numbering of the rows skips {counted(skipped, 'row')} without data"
        )
    rows = read_rows(bags, choice, model is None, gaussian=request.std is not None)
    locate = partial(locate_points, bags, rows.kept_rows)
    return Points(
        rows.measures,
        bags,
        choice.layout,
        roles,
        len(table.rows),
        choice.left_out,
        rows.kept_bags,
        locate,
    )
