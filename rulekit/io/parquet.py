"""Parquet files. Their columns have types already, and keep them."""

import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import NamedTemporaryFile

import pandas as pd
import pandas.core.arrays.arrow.extension_types  # or periods and intervals are read as their storage
import pyarrow as pa
import pyarrow.parquet as pq

from rulekit.errors import DataError
from rulekit.io.opening import Input

BATCH_CELLS = 1 << 21
_UNNAMED_INDEX = "__index_level_"


class ParquetFile:
    def __init__(self, opened: Input, stack: ExitStack) -> None:
        self.name, self.path = opened.name, opened.path
        if self.path is None:  # the index of a Parquet file is at its end
            copy = stack.enter_context(NamedTemporaryFile(suffix=".parquet", delete=True))  # noqa: SIM115
            shutil.copyfileobj(opened.stream, copy)
            copy.flush()
            self.path = copy.name
        with self._reading():
            self._file = pq.ParquetFile(stack.enter_context(pa.OSFile(self.path)), pre_buffer=False)
            stored = self._file.schema_arrow
            index = (stored.pandas_metadata or {}).get("index_columns", [])
            saved = json.loads((stored.metadata or {}).get(b"PANDAS_ATTRS", b"{}"))
        # What `read_table` noted of the frame that pandas saved, such as its notations.
        self.attrs = {key: value for key, value in saved.items() if key.startswith("rulekit.")}
        self.rows = self._file.metadata.num_rows
        self.places = [
            place for place, name in enumerate(stored.names) if not name.startswith(_UNNAMED_INDEX)
        ]
        self.names = self.header = [stored.names[place] for place in self.places]
        self.index = [name for name in self.names if name in index]  # of the frame that pandas saved

    def frame(self, rows: int | None) -> pd.DataFrame:
        tables = []
        for table in self.tables():
            tables.append(table[:rows])
            if rows is not None and (rows := rows - len(table)) <= 0:
                break
        whole = pa.concat_tables(tables)
        frame = pd.DataFrame({name: as_series(whole[name]) for name in self.names}, copy=False)
        frame.attrs = dict(self.attrs)
        return frame.set_index(self.index) if self.index else frame

    def tables(self) -> Iterator[pa.Table]:
        """At least one batch."""
        with self._reading():
            if not self.rows:
                yield self._file.schema_arrow.empty_table().select(self.places)
            for batch in self._file.iter_batches(max(1000, BATCH_CELLS // max(1, len(self.places)))):
                yield pa.Table.from_batches([batch]).select(self.places)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError, json.JSONDecodeError) as error:
            reason = str(error).splitlines()[0].rstrip(".")
            raise DataError(
                f"Cannot read {self.name} as Parquet: {reason}. Get a whole copy of it."
            ) from None


def as_series(column: pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_decimal(kind):  # through text it becomes the nearest float, as it does in Python
        exact = kind.scale == 0 and kind.precision < 19
        return as_series(column.cast(pa.string()).cast(pa.int64() if exact else pa.float64()))
    if isinstance(kind, pa.BaseExtensionType) and kind.extension_name.startswith("pandas."):
        return column.to_pandas()
    if isinstance(kind, pa.BaseExtensionType):  # such as a UUID
        return pd.Series([None if value is None else str(value) for value in column.to_pylist()])
    if column.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        return column.to_pandas(types_mapper=pd.ArrowDtype).convert_dtypes(dtype_backend="numpy_nullable")
    return column.to_pandas(date_as_object=False).copy()
