"""A CSV file as a header and blocks of text cells, which DuckDB parses."""

import csv
import io
import math
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from edge_mtmvis.errors import InputError
from edge_mtmvis.recordings.cells import filled, is_number, literal, path_literal
from edge_mtmvis.recordings.columns import NoReadingsError

SAMPLE_ROWS = 500
BLOCK_CHARACTERS = 1 << 23
_STEP = 1 << 16
_HEAD_CHARACTERS = 1 << 18
_MAX_TITLE_ROWS = 200
_SHORTEST_TAKE = 8
_MAX_LINES_IN_A_CELL = 100
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_UNFINISHED_NUMBER = re.compile(r"-?|-?[\d.,]+[eE][-+]?")


class Block(NamedTuple):
    """SQL for some rows, as the cells c0, c1, ... `file` is to be removed after use.

    `frame` is the table in memory that the SQL knows by that name.
    """

    rows: str
    file: Path | None = None
    frame: Any = None


def encoding_of(path: Path) -> str:
    """Judged by the first stretch that is not ASCII, which may be far down."""
    with path.open("rb") as file:
        sample = next((part for part in iter(lambda: file.read(_STEP), b"") if not part.isascii()), b"")
    if not sample:
        return "utf_8"
    from charset_normalizer import from_bytes

    # The library's own ranking misjudges tables that are mostly digits.
    matches = from_bytes(sample.rstrip(bytes(range(128, 256))), threshold=math.inf, cp_isolation=_ENCODINGS)
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default="")
    if not encoding or (encoding == "cp1252" and re.search(rb"[\x80-\xff]{4}", sample)):  # Another script.
        raise UnicodeError
    return encoding


@dataclass
class Text:
    """`sample` has the first rows, `skip` counts the lines above them, and `needed` the columns in use.

    `has_takes` says that any blank lines part stretches of rows, and do not just space them out.
    """

    path: Path
    encoding: str
    separator: str
    skip: int
    header: list[str]
    sample: list[list[str]]
    needed: Sequence[int] = ()
    cut_off: str | None = None
    title: str = ""
    ends_rows: bool = False
    has_takes: bool = False
    keeps_blank_lines: bool = False

    def _cells(self, line: str) -> list[str]:
        return next(csv.reader([line], delimiter=self.separator, skipinitialspace=True), [])

    def _whole_rows(self, text: str) -> str:
        """The end of the file, without a last row that was not written to its end."""
        before, _, last = text.rstrip("\n\0").rpartition("\n")
        cells, previous = self._cells(last), self._cells(before.rpartition("\n")[2]) or self.header
        short = len(cells) < min(len(previous), len(self.header))
        if last.count('"') % 2 and before.count('"') % 2:  # The end of a cell of several lines.
            broken = False
        elif text.endswith("\n"):
            broken = short and len(cells) <= max(self.needed, default=0)
        else:
            in_number = len(cells) - 1 in self.needed and _UNFINISHED_NUMBER.fullmatch(cells[-1])
            broken = short or bool(in_number and cells[-2:] != ["", ""])
            broken |= last.count('"') % 2 == 1 and not last.endswith('"')
        if not (broken and any(map(str.strip, cells))):
            return text.rstrip("\0")
        self.cut_off = last
        return before + "\n"

    def _parts(self) -> Iterator[str]:
        """The text below the header, in parts that end where rows do."""
        with self.path.open(encoding=self.encoding) as file:
            if file.read(1) != "\ufeff":
                file.seek(0)
            for _ in range(self.skip):
                file.readline()
            held = ""
            while part := file.read(min(_STEP, BLOCK_CHARACTERS)) + file.readline(_HEAD_CHARACTERS):
                open_quote = '"' in part and part.count('"') % 2
                for _ in range(_MAX_LINES_IN_A_CELL):
                    if not open_quote:
                        break
                    part += (line := file.readline(_HEAD_CHARACTERS))
                    open_quote ^= line.count('"') % 2
                rows = csv.reader(io.StringIO(part), delimiter=self.separator) if open_quote else ()
                for cell in (cell for row in rows for cell in row if cell.count("\n") > 1):
                    raise InputError(f"the quotation mark before {cell[:40]!r} is never closed.")
                if self.ends_rows:
                    part = re.sub(r"; *\n?", "\n", part)
                if self.keeps_blank_lines:  # DuckDB would skip them.
                    part = re.sub(r"(?m)^ *\n", f"{self.separator}\n", part)
                if held:
                    yield held
                held = part
            yield self._whole_rows(held)

    def blocks(self, scratch: Path) -> Iterator[Block]:
        """Given the whole file, DuckDB would keep all of it in memory, or use one core.

        One column more than the header has is read, to notice cells that a stray separator has shifted.
        """
        types = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(self.header) + 1))
        parts = self._parts()
        for first in parts:
            path = scratch / f"{uuid.uuid4()}.csv"
            with path.open("wb") as file:
                file.write(first.encode())
                file.writelines(part.encode() for part in islice(parts, BLOCK_CHARACTERS // _STEP))
            yield Block(
                f"read_csv({path_literal(path)}, auto_detect=false, header=false, new_line='\\n', "
                f"delim={literal(self.separator)}, quote='\"', escape='\"', columns={{{types}}}, "
                "strict_mode=false, null_padding=true, parallel=false, hive_partitioning=false)",
                path,
            )

    def take_units_row(self, columns: Sequence[int]) -> bool:
        """If the first row has units and no numbers in these columns, move it into the header."""
        row = (
            [re.sub(r"^[(\[](.*)[)\]]$", r"\1", cell.strip()) for cell in self.sample[0]]
            if self.sample
            else []
        )
        words = filled(row[i] for i in columns if i < len(row))
        if not words or any(re.match(r"\W*\d", word) for word in words):
            return False
        for i, unit in enumerate(row[: len(self.header)]):
            if filled([unit]) and not self.header[i].endswith((")", "]")):
                self.header[i] += f" ({unit})"
        self.skip += 1
        del self.sample[0]
        return True


@dataclass
class Head:
    """The first lines of a file. If they end in `;`, as some loggers' do, that is no part of them."""

    path: Path
    encoding: str
    lines: list[str]
    ends_rows: bool

    def _rows(self, separators: str, start: int = 0) -> Iterator[tuple[int, str, list[str]]]:
        """Each line that may be the table's first, as each separator would split it."""
        for number, line in enumerate(self.lines[start:_MAX_TITLE_ROWS], start):
            for separator in separators if len(line) < csv.field_size_limit() else ():
                yield (
                    number,
                    separator,
                    next(csv.reader([line], delimiter=separator, skipinitialspace=True), []),
                )

    def _text(self, separator: str, title: int, skip: int, header: list[str]) -> Text:
        while skip < len(self.lines) and not self.lines[skip].strip(separator):
            skip += 1
        body = self.lines[skip:]
        rows = csv.reader(body, delimiter=separator, skipinitialspace=True)
        text = Text(
            self.path, self.encoding, separator, skip, header, [*islice(filter(any, rows), SAMPLE_ROWS)]
        )
        text.title, text.ends_rows = "".join(f"{line}\n" for line in self.lines[:title]), self.ends_rows
        runs = groupby(body[: 4 * SAMPLE_ROWS], lambda line: bool(line.strip(f"{separator} -")))
        text.has_takes = (
            median([len([*run]) for is_filled, run in runs if is_filled] or [0]) >= _SHORTEST_TAKE
        )
        return text

    def _refusal(self, problem: str) -> NoReadingsError:
        first = next(line for line in self.lines if line.strip(" \t\0"))[:120]
        return NoReadingsError(f"{problem}. The file starts with {first!r}.")

    def with_header(self, is_header: Callable[[list[str]], bool], expected: str) -> Text:
        for number, separator, cells in self._rows(",;\t|"):
            if is_header(cells):
                return self._text(separator, number, number + 1, cells)
        raise self._refusal(f"there is no header row {expected}")

    def without_header(self, names: Sequence[str], title_lines: int = 0) -> Text:
        """The table begins at the first row that has enough cells, and three numbers."""
        for number, separator, cells in self._rows(";\t|, ", title_lines):
            if len(cells) >= len(names) and sum(map(is_number, cells)) >= 3:
                return self._text(separator, number, number, [*names, *[""] * (len(cells) - len(names))])
        raise self._refusal(f"no row has the {len(names)} cells of --header")


def read_head(path: Path, encoding: str | None = None) -> Head:
    with path.open("rb") as binary:
        if binary.read(4) in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
            raise InputError("this is a workbook or an archive, not text. End its name with .xlsx or .zip.")
    encoding = encoding or encoding_of(path)
    with path.open(encoding=encoding) as file:
        lines = file.read(_HEAD_CHARACTERS).removeprefix("\ufeff").split("\n")
        if file.read(1):
            del lines[max(len(lines) - 1, 1) :]
    if not any(line.strip(" \t\0") for line in lines):
        raise NoReadingsError("the file is empty.")
    last = [line.rstrip() for line in lines[-21:-1] if line.strip()]
    ends_rows = 2 * sum(line.endswith(";") and line.count(";") == 1 for line in last) > len(last)
    return Head(path, encoding, [line.rstrip("; ") for line in lines] if ends_rows else lines, ends_rows)
