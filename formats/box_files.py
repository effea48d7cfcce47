"""The candidate boxes that a row lists, or that a file has for one image."""

from pathlib import Path
from typing import Any

from ..processing.candidates import check_boxes, check_labels, own_labels
from ..processing.columns import Record, is_missing, is_number, label_text, parse_cell
from ..processing.coordinates import BOX_FORMATS as BOX_FORMATS
from ..processing.coordinates import SIZE_COLUMNS, Size, has_coordinates, to_xyxy
from ..processing.images import has_picture_suffix
from . import yolo
from .boxes import Candidates
from .image_names import names_of_image
from .tables import Row, located
from .tool_exports import read_annotations


def box_records(row: Record, column: str) -> list[Record]:
    """Each box of a list in `column` as a record, with what the row says of them all."""
    boxes = parse_cell(row[column], column)
    if not isinstance(boxes, list | tuple | None):
        raise ValueError(f"{column} must be a list of boxes, got {str(boxes)[:80]}.")
    shared = {key: row[key] for key in (*SIZE_COLUMNS, "boxformat") if key in row}
    key = "bbox" if column == "bboxes" else "box"
    return [shared | (box if isinstance(box, dict) else {key: box}) for box in boxes or []]


def listed_boxes(row: Record) -> list[Record] | None:
    """The `boxes` of a row that lists them, each with its `label`."""
    if "boxes" not in row and "bboxes" not in row:
        if "labels" in row:
            raise ValueError("labels name the candidates, and the row has no boxes column.")
        return None
    boxes, labels = box_records(row, "boxes" if "boxes" in row else "bboxes"), parse_cell(row.get("labels"), "labels")
    labels = own_labels(boxes) if labels is None else list(map(label_text, labels)) if type(labels) is list else labels
    return [box | {"label": label} for box, label in zip(boxes, check_labels(labels, len(boxes)), strict=True)]


def row_candidates(row: Record, size: Size, box_format: str | None) -> Candidates | None:
    """The checked `boxes` and `labels` of a row that lists them."""
    if (boxes := listed_boxes(row)) is None:
        return None
    return Candidates(check_boxes([to_xyxy(x, size, box_format) for x in boxes], size), [x["label"] for x in boxes])


def row_phrase(row: Any) -> str:
    if not isinstance(row, dict) or not isinstance(phrase := label_text(row.get("phrase")), str):
        raise ValueError("The row has no phrase. It needs columns named image and phrase.")
    return phrase


def as_record(row: Row) -> Record:
    """A row's values. Those without a header are four numbers and perhaps an image and a label."""
    cells = row.values()
    if isinstance(cells, dict):
        return cells
    cells = [x for x in cells if x is not None and not is_missing(x)] if isinstance(cells, list) else [cells]
    named = {"image": cells.pop(0)} if cells and has_picture_suffix(cells[0]) else {}
    if len(cells) == 5 and (not is_number(cells[0]) or not is_number(cells[4])):
        named["label"] = cells.pop(0 if is_number(cells[4]) else 4)
    if len(cells) != (4 if cells or not named else 0):
        raise ValueError(
            f"Expected a header that names the columns, or four numbers and a label; got {str(cells)[:80]}."
        )
    return named | ({"box": cells} if cells else {})


def row_objects(record: Record) -> list[Record]:
    """The boxes in a row of a box file, each with its `label`. A row that only names an image has none."""
    if (boxes := listed_boxes(record)) is not None:
        return boxes
    (label,) = own_labels([record])
    if "image" in record and label is None and not has_coordinates(record):
        return []
    return [record | {"label": label or ""}]


def _records_of_image(path: Path, image: str) -> list[tuple[str, Record]]:
    """The rows that name this image or none."""
    if yolo.is_label_file(path):
        classes = yolo.class_file(*path.absolute().parents[:3])
        return [(str(path), {"boxes": yolo.read_labels(path, yolo.class_names(classes) if classes else None)})]
    records = []
    for row in read_annotations(path):
        with located(row.where):
            records.append((row.where, as_record(row)))
    images = {str(record["image"]) for _, record in records if "image" in record}
    if images and not (records[0][1].get("paired") and path.stem == Path(image).stem):
        if unnamed := next((where for where, record in records if "image" not in record and len(images) > 1), None):
            raise ValueError(f"{unnamed}: The row names no image, and the others name {len(images)}.")
        own = names_of_image(images, image, path)
        records = [(where, record) for where, record in records if "image" not in record or str(record["image"]) in own]
    for column in ("frame", "frameid", "framenumber", "frameindex", "page", "pagenum"):
        if len({str(record[column]) for _, record in records if column in record}) > 1:
            raise ValueError(
                f"{path} has boxes for more than one {column}. Name each row's picture in an image column."
            )
    return records


def read_box_file(path: str | Path, image: str, size: Size, box_format: str | None = None) -> Candidates:
    """The candidates of `image`, from a table or an annotation tool's export."""
    boxes, labels = [], []
    for where, record in _records_of_image(Path(path).expanduser(), image):
        with located(where):
            for found in row_objects(record):
                boxes.append(to_xyxy(found, size, box_format))
                labels.append(found["label"])
    try:
        return Candidates(check_boxes(boxes, size), check_labels(labels, len(boxes)))
    except ValueError as error:
        raise ValueError(f"{path}: {error} The box format option reads other formats.") from None
