"""Writing and decoding FCS files straight from the standard, without FlowIO."""

import re

import numpy as np


def write_fcs(path, events, names, markers=(), **keywords):
    """FCS 3.1, with the type and byte order of `events`."""
    kind = {"f4": "F", "f8": "D"}.get(events.dtype.str[1:], "I")
    text = {
        "$BYTEORD": "4,3,2,1" if events.dtype.str[0] == ">" else "1,2,3,4",
        **{
            "$DATATYPE": kind,
            "$MODE": "L",
            "$NEXTDATA": 0,
            "$PAR": len(names),
            "$TOT": len(events),
        },
        **{"$BEGINDATA": 16384, "$ENDDATA": 16383 + events.nbytes},
        **{f"$P{n}S": marker for n, marker in enumerate(markers, start=1) if marker},
    }
    for n, name in enumerate(names, start=1):
        text |= {f"$P{n}N": name, f"$P{n}B": 8 * events.itemsize, f"$P{n}E": "0,0", f"$P{n}R": 1024}
    text |= {f"${key}": value for key, value in keywords.items()}
    segment = ("|" + "".join(f"{key}|{value}|" for key, value in text.items())).encode()
    offsets = (58, 57 + len(segment), text["$BEGINDATA"], text["$ENDDATA"], 0, 0)
    header = ("FCS3.1    " + "".join(f"{offset:>8}" for offset in offsets)).encode()
    path.write_bytes((header + segment).ljust(16384) + events.tobytes())


def spillover(channels, matrix):
    return ",".join(map(str, [len(channels), *channels, *np.ravel(matrix)]))


def decode_fcs(path, count):
    """The keywords, and the linear values of the first and last `count` events, byte by byte."""
    data = path.read_bytes()
    first, last, start = (int(data[at : at + 8]) for at in (10, 18, 26))
    segment = data[first : last + 1].decode("latin-1")
    mark = re.escape(segment[0])
    words = re.findall(f"((?:[^{mark}]|{mark}{mark})+){mark}", segment[1:])
    text = dict(zip(map(str.upper, words[::2]), words[1::2], strict=False))
    channels, total = range(1, int(text["$PAR"]) + 1), int(text["$TOT"])
    widths = [int(text[f"$P{n}B"]) // 8 for n in channels]
    order = "little" if text["$BYTEORD"].startswith("1") else "big"
    events = []
    for event in [*range(count), *range(total - count, total)]:
        at, values = start + event * sum(widths), []
        for n, width in zip(channels, widths, strict=True):
            value, at = int.from_bytes(data[at : at + width], order), at + width
            span = float(text[f"$P{n}R"])
            if text["$DATATYPE"] == "F":
                value = float(np.uint32(value).view(np.float32))
            else:
                value %= 2 ** int(np.ceil(np.log2(span)))
            decades, at_zero = map(float, text[f"$P{n}E"].split(","))
            gain = float(text.get(f"$P{n}G", 1))
            values.append(
                (at_zero or 1) * 10 ** (decades * value / span) if decades else value / gain
            )
        events.append(values)
    return text, np.array(events)
