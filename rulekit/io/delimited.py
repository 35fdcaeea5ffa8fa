"""A CSV or TSV file as batches of rows. Arrow cuts the cells; the separator and line numbers are found here."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from rulekit.data.numbers import looks_numeric
from rulekit.errors import DataError
from rulekit.io.options import SPACES
from rulekit.io.parallel import in_order
from rulekit.io.rows import BATCH_ROWS, Rows, text_schema
from rulekit.io.text import BOM, TextFile
from rulekit.notices import Notice, Notify

BATCH_CHARACTERS = 1 << 22
MAX_CELL = 1 << 24  # characters
SEPARATORS = ",;\t|"
_GLANCE = 50_000  # characters of a line
_QUOTED = '"[^"]*(?:""[^"]*)*'  # a quoted cell, up to its closing quote
_WORD = re.compile(rf'{_QUOTED}"|\S+')
_GAP = re.compile(rf'(?<!\S)(?P<quoted>{_QUOTED}"?)|(?<=\S)(?P<inner>[ \t]++)(?=\S)|[ \t]+')


class _Piece(NamedTuple):
    """Whole rows of a file, in UTF-8."""

    data: bytes
    first_line: int
    lines: int


class DelimitedFile:
    def __init__(self, file: TextFile, separator: str | None, notify: Notify) -> None:
        self._name, self._more, self._notify = file.name, file.more, notify
        head = list(file.head)
        if stated := re.fullmatch(r'"?sep=([ -~\t])"?\s*', head[0]):  # Excel's own convention
            separator, head[0] = separator or stated[1], "\n"
        self._head = "".join(head)
        self._batch_size = max(BATCH_CHARACTERS, BATCH_ROWS * min(len(head[-1]), _GLANCE))

        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
        glance = [line[:_GLANCE].replace("\r", "\n").partition("\n")[0] for line in head]
        likeliest = max(SEPARATORS, key=lambda candidate: _regularity(glance, candidate))
        unseparated = 2 * _regularity(glance, likeliest)[0] < len(glance)
        self._runs = separator == SPACES or (separator is None and unseparated and _is_spaced_out(glance))
        if self._runs:
            separator, self._head, glance = " ", _single_spaced(self._head), []
        self.separator = separator or likeliest
        self._width = _regularity(io.StringIO(self._head, newline=""), self.separator)[-1]
        # Padding is part of a value's spelling, and is only dropped where it would hide a quote.
        self._spaced = any(cell.startswith(' "') for line in glance for cell in self._split(line))

        mark = f"\\x{ord(self.separator):02x}"
        cell = f'(?:{_QUOTED}"|[^"{mark}\r\n][^{mark}\r\n]*|)'
        self._sound_cells = f"(?:{cell}[{mark}\r\n])*"  # as far as the quotes are in order
        self._padding = re.compile(f'([{mark}\r\n]|^) *({_QUOTED}"?)?')

    def __iter__(self) -> Iterator[Rows]:
        return in_order(self._tokenise, self._pieces())

    def _pieces(self) -> Iterator[_Piece]:
        line, had_nul = 1, False
        text = self._head + self._more(self._batch_size)
        while text:
            text = self._whole_rows(text, line)
            if "\0" in text:
                if not had_nul:
                    self._notify(
                        Notice("nul", None, {"line": line + _line_ends(text[: text.index("\0")].encode())})
                    )
                text, had_nul = text.replace("\0", ""), True
            data = (text or "\n").encode(errors="replace")
            count = _line_ends(data) + (not data.endswith((b"\r", b"\n")))
            yield _Piece(data, line, count)
            line += count
            text = self._more(self._batch_size)

    def _whole_rows(self, text: str, line: int) -> str:
        """`text`, and as many more lines as its last quoted cell spans.

        Arrow forgives a stray quote, which would swallow the rows after it, so the quotes are checked first.
        """
        while True:
            if self._runs:
                text = _single_spaced(text)
            elif self._spaced:
                text = self._padding.sub(r"\1\2", text)
            if '"' not in text or _matches(self._sound_cells, text.replace("\0", "") + "\n"):
                return text
            unfinished = (
                _matches(self._sound_cells + _QUOTED, text) and len(text) < self._batch_size + MAX_CELL
            )
            if not (unfinished and (more := self._more(len(text) // 4))):
                break
            text += more
        sound = pc.extract_regex(text, f"^(?P<sound>{self._sound_cells})")["sound"].as_py()
        raise DataError(
            f"Cannot read line {line + _line_ends(sound.encode()):,} of {self._name}. "
            "A quoted cell must end with a quote, and quotes inside it must be doubled."
        )

    def _tokenise(self, piece: _Piece) -> Rows:
        ragged: dict[int, list[str]] = {}  # by position among the rows

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[row.number - 1] = self._split(row.text)
            return "skip"

        schema = text_schema(self._width)
        mark = BOM.encode()  # Arrow drops one at the start, and it must not be a cell's own
        data = mark + piece.data if piece.data.startswith(mark) else piece.data
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=schema.names, use_threads=False, block_size=len(data) + 1),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=schema, check_utf8=False),
        )
        if ragged:
            table = _with_rows(table, ragged)
        spans = np.ones(len(table), np.int64)  # the lines that each row takes
        if piece.lines > len(table):
            spans += _inner_line_ends(table, ragged)
        lines = piece.first_line + spans.cumsum() - spans
        rows = Rows(table, lines, {int(lines[position]): cells for position, cells in ragged.items()})
        return _with_blank_lines(rows, piece)

    def _split(self, row: str) -> list[str]:
        return next(csv.reader([row], delimiter=self.separator))


def _is_spaced_out(lines: list[str]) -> bool:
    """Whether the lines are a table with spaces between its cells, and not one column of phrases."""
    rows = [row for line in lines if (row := _WORD.findall(line))]
    if len(rows) < 3 or len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
        return False
    return len(rows[0]) > 2 or all(looks_numeric(cell) for row in rows[1:] for cell in row)


def _single_spaced(text: str) -> str:
    return _GAP.sub(lambda gap: gap["quoted"] or (" " if gap["inner"] else ""), text)


def _regularity(lines: Iterable[str], separator: str) -> tuple[int, bool, int]:
    """How many lines a separator cuts into the same number of cells, a tie-breaker, and that number."""
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in rows if len(row) > 1)
    # In a tie, commas are more likely to be part of the values than tabs or semicolons are.
    ranks = ((count, separator in ";\t", width) for width, count in widths.items())
    return max(ranks, default=(0, False, 1))


def _matches(pattern: str, text: str) -> bool:
    return pc.match_substring_regex(text, f"^{pattern}$").as_py()


def _line_ends(data: bytes) -> int:
    feeds = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
    return feeds + (data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0)


def _with_rows(table: pa.Table, rows: dict[int, list[str]]) -> pa.Table:
    """The table with these rows put back at their positions."""
    positions = np.array(list(rows))
    others = np.delete(np.arange(len(table) + len(rows)), positions)
    fitted = Rows.of(list(rows.values()), positions, table.num_columns).table
    return pa.concat_tables([table, fitted]).take(np.concatenate([others, positions]).argsort(kind="stable"))


def _inner_line_ends(table: pa.Table, ragged: dict[int, list[str]]) -> np.ndarray:
    ends = np.sum([pc.count_substring_regex(cells, "\r\n?|\n").to_numpy() for cells in table.columns], axis=0)
    ends[list(ragged)] = [_line_ends(" ".join(cells).encode()) for cells in ragged.values()]
    return ends


def _with_blank_lines(rows: Rows, piece: _Piece) -> Rows:
    """Arrow gives a blank line as a row of empty cells, though it has none."""
    empty = rows.where(lambda _, cells: pc.equal(pc.binary_length(cells), 0), range(rows.table.num_columns))
    if not empty.any():
        return rows
    written = piece.data.splitlines()
    blank: dict[int, list[str]] = {
        line: [] for line in rows.lines[empty].tolist() if not written[line - piece.first_line]
    }
    return Rows(rows.table, rows.lines, {**rows.ragged, **blank})
