"""YOLO's label files and class names."""

from pathlib import Path

import yaml

from ..processing.columns import Record
from .tables import located, read_text
from .tool_exports import around

CLASS_FILES = ("data.yaml", "dataset.yaml", "data.yml", "classes.txt", "obj.names", "_darknet.labels")


def read_settings(path: Path) -> Record:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return {"names": [line.strip() for line in read_text(path).rstrip().splitlines()]}
    try:
        settings = yaml.load(read_text(path), yaml.BaseLoader)  # all text, or a class named "no" would be False
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(settings, dict) or not isinstance(settings.get("names"), list | dict):
        raise ValueError(f"{path} has no names, which are the classes of a YOLO data set.")
    if "kpt_shape" in settings:
        raise ValueError(f"{path} is a data set of key points. Export its boxes alone.")
    return settings


def class_file(*folders: Path) -> Path | None:
    return next((x for folder in folders for name in CLASS_FILES if (x := folder / name).is_file()), None)


def class_names(path: Path) -> dict[str, str]:
    names = read_settings(path)["names"]
    return names if isinstance(names, dict) else {str(number): name for number, name in enumerate(names)}


def _is_label_line(line: str) -> bool:
    """Whether a line is a class number and then fractions of the image."""
    try:
        number, *fractions = map(float, line.split())
    except ValueError:
        return False
    return number.is_integer() and len(fractions) >= 4 and all(-0.5 <= x <= 1.5 for x in fractions)


def is_label_file(path: Path) -> bool:
    """An empty file is one, for a picture with nothing in it."""
    is_text = path.suffix.lower() == ".txt" and path.is_file()
    return is_text and all(map(_is_label_line, read_text(path).strip().splitlines()[:1]))


def _label_box(line: str, names: dict[str, str] | None) -> Record:
    """A class number, then a centre and size or a polygon, then perhaps a confidence."""
    if not _is_label_line(line):
        raise ValueError(f"Expected a class number and a box in 0..1, got {line[:80]!r}.")
    first, *numbers = map(float, line.split())
    number = str(int(first))
    if names is not None and number not in names:
        raise ValueError(f"Class {number} has no name: the data set lists {len(names)}, counted from 0.")
    label = names and names[number]
    if len(numbers) > 5:
        return around(zip(numbers[::2], numbers[1::2], strict=False), label, "normalized_xyxy")
    return {"box": numbers[:4], "boxformat": "normalized_cxcywh", "label": label}


def read_labels(path: Path, names: dict[str, str] | None) -> list[Record]:
    boxes = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if line.strip():
            with located(f"{path}, line {number}"):
                boxes.append(_label_box(line, names))
    return boxes
