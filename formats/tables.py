"""Rows from users' CSV, JSON, JSON Lines, Parquet and spreadsheet files."""

import contextlib
import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..processing.columns import SPELLINGS, canonical, plain_name
from ..processing.images import find_path, is_url

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
_OTHER_SCRIPT = re.compile(r"([^\0-\x7f\xa0])(?!\1)[^\0-\x7f\xa0]{2}")  # as no western word has; "€€€" is fine
Line = tuple[str, list[str] | ValueError]  # where it is, and its cells or why it has none


class Row(NamedTuple):
    where: str  # such as "data.csv, line 3"
    content: Any  # a dict, a list for a file without a header, or the ValueError of a line that cannot be read

    def values(self) -> Any:
        if isinstance(self.content, ValueError):
            raise self.content
        return self.content


@contextlib.contextmanager
def located(where: str) -> Iterator[None]:
    """Say where in a file a ValueError is from."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def read_text(path: Path) -> str:
    from bs4 import UnicodeDammit

    # In this order, after a byte order mark. Detectors take a short file for Baltic, or for Windows' when it is UTF-8.
    data = path.read_bytes() or b"\n"  # it logs a warning about an empty file, and YOLO has many
    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    text, encoding = found.unicode_markup or "", str(found.original_encoding)
    if not encoding.startswith("utf") and (encoding != "windows-1252" or _OTHER_SCRIPT.search(text)):
        raise ValueError(f"{path} is in a code page that it does not name. Save it as UTF-8.")
    return text


def _known_columns(cells: list[str]) -> int:
    return sum(plain_name(cell) in SPELLINGS for cell in cells)


def _table_rows(lines: Iterable[Line]) -> Iterator[Row]:
    """Rows under the header, which is the first of the top lines with the most columns that we know."""
    lines = list(lines)
    top = [cells if isinstance(cells, list) else [] for _, cells in lines[:20]] or [[]]
    header, index = max(top, key=_known_columns), 0
    if _known_columns(header) >= 2 or [plain_name(x) for x in header if x] in (["box"], ["bbox"], ["boxes"]):
        lines = lines[top.index(header) + 1 :]
    else:
        header = []
        if ["0", "1", "2", "3"] in (top[0][:4], top[0][1:5]):  # pandas' names for unnamed columns, after its index
            lines, index = lines[1:], top[0].index("0")
    names = [name for name in map(plain_name, header) if name]
    for where, cells in lines:
        if len(set(names)) < len(names):
            raise ValueError(f"{where}: Two columns are named {max(names, key=names.count)!r}.")
        if isinstance(cells, ValueError):
            yield Row(where, cells)
        elif not header:
            yield Row(where, [cell for cell in cells[index:] if cell])
        elif any(cells[len(header) :]):
            fault = f"The row has {len(cells)} cells for {len(header)} columns. Quote text that holds the delimiter."
            yield Row(where, ValueError(fault))
        elif cells != header:
            yield Row(where, canonical(dict(zip(header, cells, strict=False))))


def _csv_lines(path: Path, text: str) -> Iterator[Line]:
    lines = io.StringIO(text, newline="").readlines()
    tried = [(d, next(csv.reader([x[:9999]], delimiter=d, skipinitialspace=True))) for x in lines[:20] for d in ",;\t|"]
    delimiter, header = max(tried, key=lambda x: _known_columns(x[1]))
    if _known_columns(header) < 2:
        delimiter = next((d for d in ";\t," if d in text), " ")
    decimal_commas = delimiter != "," and re.search(rf"(?m)(^|[{delimiter}])\d+,\d+\s*([{delimiter}]|$)", text)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        where = f"{path}, line {reader.line_num + 1}"
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            yield where, ValueError(f"The row is not valid CSV: {error}. Is a quote left open?")
            continue
        if decimal_commas and (odd := [x for x in cells if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", x)]):
            yield where, ValueError(f"{odd[0]!r} could have a thousands separator, since the file has decimal commas.")
        elif any(cells):
            yield where, cells


def _sheet_lines(path: Path) -> list[Line]:
    """The lines of the one sheet that has our columns, or else of the first."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            found = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
            sheets = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in found}
    except CalamineError as error:
        raise ValueError(f"{path} is not a spreadsheet that can be read: {error}.") from None
    tables = [name for name, rows in sheets.items() if any(_known_columns(list(map(str, x))) > 2 for x in rows[:20])]
    if len(tables) > 1:
        raise ValueError(f"{path} has rows on the sheets {tables[0]!r} and {tables[1]!r}. Save one of them alone.")
    rows = sheets[(tables or list(sheets))[0]]
    texts = [[f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip() for cell in row] for row in rows]
    return [(f"{path}, row {number}", cells) for number, cells in enumerate(texts, 1) if any(cells)]


def _by_row(content: Any) -> Any:
    """pandas' JSON is by column unless told otherwise: {"xmin": {"0": 10, "1": 70}, ...}."""
    columns = list(content.values()) if isinstance(content, dict) else []
    if columns and all(isinstance(x, dict) and x.keys() == columns[0].keys() and "".join(x).isdigit() for x in columns):
        return [{name: column[index] for name, column in content.items()} for index in columns[0]]
    return content


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    try:
        content = _by_row(json.loads(text))
    except ValueError as error:
        if path.suffix.lower() == ".json" and not str(error).startswith("Extra data"):
            raise ValueError(f"{path} is not valid JSON: {error}.") from None
    else:
        many = isinstance(content, list) and all(isinstance(item, list | dict) for item in content)
        for number, item in enumerate(content if many else [content], 1):
            yield Row(f"{path}, item {number}", canonical(item))
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            try:
                yield Row(f"{path}, line {number}", canonical(json.loads(line)))
            except ValueError as error:
                yield Row(f"{path}, line {number}", ValueError(f"The line is not valid JSON: {error}."))


def read_rows(path: str | Path) -> Iterator[Row]:
    path = Path(path).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"No file at {str(path)!r}.")
    if path.suffix.lower() in SPREADSHEETS:
        return _table_rows(_sheet_lines(path))
    if path.suffix.lower() == ".numbers":
        raise ValueError(f"{path}: Numbers files are not read. Export it as CSV or Excel.")
    if path.suffix.lower() == ".parquet":
        import pyarrow.parquet

        try:
            batches = pyarrow.parquet.ParquetFile(path).iter_batches(256)
        except ValueError as error:
            raise ValueError(f"{path} is not a Parquet file: {error}") from None
        records = (record for batch in batches for record in batch.to_pylist())
        return (Row(f"{path}, row {number}", canonical(record)) for number, record in enumerate(records, 1))
    text = read_text(path)
    if not text.strip():
        raise ValueError(f"{path} is empty.")
    is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or text.lstrip()[0] in "[{"
    return _json_rows(path, text) if is_json else _table_rows(_csv_lines(path, text))


def resolve_image(value: Any, folder: Path) -> str | bytes:
    """A row's image. A relative path starts at the folder of the file that names it."""
    if isinstance(value, dict):
        value = value.get("bytes") or value.get("path")
    if isinstance(value, bytes) or is_url(value):
        return value
    if not isinstance(value, str):
        raise ValueError("The row has no image. It needs a path or URL in a column named image.")
    return find_path(str((folder / Path(value.strip().replace("\\", "/")).expanduser()).absolute()))
