"""Cytometers' FCS 2.0 to 3.1 files, through FlowIO, as linear and compensated values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import flowio
import numpy as np
from flowio.exceptions import FlowIOException, MultipleDataSetsError
from numpy.typing import NDArray

from ..columns import BlockColumn, Numbers
from ..request import Request
from ..table import Table, named
from ..wording import listing, option, tidy

_BOOKKEEPING = re.compile(
    r"time(stamp|[ _]?(lsw|msw))?|hdr-t|tlsw|tmsw"
    r"|(event|cell)[ _]?(length|#|count|number|id|index)?"
    r"|(file|sample)[ _]?(id|number|num|index)|index|doublet|beaddist|bc_separation_dist"
    r"|mahalanobis_dist|center|offset|residual",
    re.IGNORECASE,
)
_ORDERS = {"1,2,3,4": "<", "1,2": "<", "4,3,2,1": ">", "2,1": ">"}
_BITS = {"F": {"32"}, "D": {"64"}, "I": {str(count) for count in range(8, 65, 8)}}
_COMPENSATED = re.compile(r"(?:FJ)?Comp-(.+)|<(.+)>", re.IGNORECASE)


def read(path: Path, request: Request, wanted: Sequence[str]) -> Table:
    file = _open(path)
    detectors = [tidy(name) for name in file.pnn_labels]
    if len(detectors) != file.channel_count:
        raise ValueError("not every channel has a name ($PnN); export it again")
    originals = {match[1] or match[2] for match in map(_COMPENSATED.fullmatch, detectors) if match}
    markers = [
        detector if detector in originals else tidy(marker) or detector
        for detector, marker in zip(detectors, file.pns_labels, strict=True)
    ]
    counts = Counter(markers)
    names = [m if counts[m] == 1 else f"{m} ({d})" for m, d in zip(markers, detectors, strict=True)]

    table = Table({}, range(1, file.event_count + 1), "event {}", is_bag=True)
    table.aliases = dict(zip(detectors, names, strict=True))
    for detector, name in table.aliases.items():
        # Width is a measurement, except among the four numbers of a mass cytometer's pulse fit.
        if _BOOKKEEPING.fullmatch(detector) or (detector == "Width" and "Residual" in detectors):
            table.aside[name] = "bookkeeping"
        elif detector in originals:
            table.aside[name] = "not compensated, beside a copy that is"
    is_given = isinstance(request.compensate, dict)
    has_names = is_given and request.compensate["channels"] is not None
    own = None if request.compensate is False or has_names else _own_matrix(file.text)
    table.spillover = "applied" if originals else "own" if own else "none"
    if is_given and originals:
        raise ValueError(f"it is compensated already; leave out {option('compensate')}")
    matrix = request.compensate if is_given else None if originals else own
    unmixing = np.eye(len(names))
    if matrix:
        places = _places(matrix, own, detectors, names, table)
        try:
            unmixing[np.ix_(places, places)] = np.linalg.inv(matrix["values"])
        except np.linalg.LinAlgError:
            raise ValueError(f"the spillover matrix is singular; {_override()}") from None
    take = partial(_events, path, file, unmixing)
    table.columns = named(names, (BlockColumn(take, place) for place in range(len(names))))
    return table


def _override() -> str:
    return f"give {option('compensate')} a matrix, or {option('compensate', False)}"


def _open(path: Path) -> Any:
    """The header, the keywords and the channels."""
    try:
        with path.open("rb") as stream:
            file = flowio.FlowData(stream, only_text=True, ignore_offset_discrepancy=True)
    except MultipleDataSetsError:
        raise ValueError("it holds several data sets; export each as a file of its own") from None
    except (FlowIOException, ValueError, LookupError, EOFError) as error:
        raise ValueError(f"it is damaged, or no FCS file ({error})") from None
    if file.text.get("mode", "L").upper() != "L":
        raise ValueError("it holds histograms; export its events in list mode")
    return file


def _own_matrix(text: dict[str, str]) -> dict[str, Any] | None:
    """$SPILLOVER, or SPILL before FCS 3.1: n, then n names, then n rows. An identity is none."""
    size, *cells = (text.get("spillover", "").strip() or text.get("spill", "")).split(",")
    try:
        n = int(size.strip() or 0)
        values = np.array(cells[n : n + n * n], dtype=float).reshape(n, n)
    except ValueError:
        raise ValueError(f"its spillover matrix is damaged; {_override()}") from None
    return None if np.array_equal(values, np.eye(n)) else {"channels": cells[:n], "values": values}


def _places(
    matrix: dict[str, Any], own: Any, detectors: list[str], names: list[str], table: Table
) -> list[int]:
    """A matrix without names is for the channels of the file's own, or the fluorescent ones."""
    channels = matrix["channels"]
    if channels is None:
        dyes = [d for d, n in zip(detectors, names, strict=True) if n not in table.aside]
        dyes = [detector for detector in dyes if not detector.upper().startswith(("FS", "SS"))]
        channels = own["channels"] if own else dyes
        if len(channels) != len(matrix["values"]):
            raise ValueError(
                f"{option('compensate')} has {len(matrix['values'])} rows for the channels "
                f"{listing(channels)}; name its columns"
            )
    known = {str(place + 1): place for place in range(len(names))}
    known |= {name: place for each in (names, detectors) for place, name in enumerate(each)}
    channels = [tidy(channel.partition("::")[0]) for channel in channels]  # FlowJo: FL1 :: CD4
    if unknown := [channel for channel in channels if channel not in known]:
        raise ValueError(f"the spillover matrix has {unknown[0]!r}, no channel; {_override()}")
    return [known[channel] for channel in channels]


def _events(path: Path, file: Any, unmixing: NDArray[np.float64], places: list[int]) -> Numbers:
    """With the spillover S, whose row i is dye i in each detector, compensated = linear S^-1."""
    values = _stored(path, file)
    mixture = unmixing[:, places]
    for place in np.flatnonzero(mixture.any(axis=1)):
        channel = file.channels[place + 1]
        decades, at_zero = channel["pne"]
        if decades > 0:
            values[:, place] = at_zero * 10 ** (decades * values[:, place] / channel["pnr"])
        elif channel["png"] not in (0, 1):
            values[:, place] /= channel["png"]
    if np.array_equal(unmixing, np.eye(len(unmixing))):
        return values.take(places, axis=1)
    return values @ mixture.astype(values.dtype)


def _stored(path: Path, file: Any) -> Numbers:
    """The data segment. FlowIO masks integers byte by byte in Python, and reads none of 24 bits."""
    n, kind, order = file.event_count, file.data_type.upper(), file.text.get("byteord", "").strip()
    bits = [file.text.get(f"p{place + 1}b", "").strip() for place in range(file.channel_count)]
    if order not in _ORDERS or kind not in _BITS or not _BITS[kind].issuperset(bits):
        raise ValueError("its numbers are stored in a form that FCS 3.1 forbids; export it again")
    ends = np.cumsum([int(count) // 8 for count in bits])
    # The header holds 0 for a long file, and many cytometers put the end one byte too far.
    starts = {file.header["data_start"], int(file.text.get("begindata", 0))} - {0}
    if len(starts) != 1:
        raise ValueError("its header and its keywords disagree on where the events start")
    start, stop = starts.pop(), max(file.header["data_stop"], int(file.text.get("enddata", 0)))
    if start + n * ends[-1] > min(stop + 1, path.stat().st_size):
        raise ValueError(f"it holds fewer than its {n:,} events, and so is cut off")
    data = np.fromfile(path, np.uint8, n * ends[-1], offset=start).reshape(n, -1)
    if kind != "I":
        return data.view(f"{_ORDERS[order]}f{ends[0]}").astype(f"f{ends[0]}", copy=False)
    values = np.empty((n, len(bits)))
    for place, part in enumerate(np.hsplit(data, ends[:-1])):
        digits = part if _ORDERS[order] == "<" else part[:, ::-1]
        # Bits above the range $PnR, rounded up to a power of 2, are not data.
        mask = 2 ** min((int(file.channels[place + 1]["pnr"]) - 1).bit_length(), 64) - 1
        values[:, place] = digits @ 256 ** np.arange(part.shape[1], dtype=np.uint64) & np.uint64(
            mask
        )
    return values
