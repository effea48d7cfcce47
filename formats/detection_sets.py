"""A detection data set as examples: each class name is a phrase, whose targets are all its instances."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..processing.columns import Record, is_number
from . import yolo
from .box_files import as_record, row_objects
from .layouts import PictureFinder, label_file, pictures_in, split_places
from .tables import Row, located, read_text, resolve_image
from .tool_exports import read_annotations

ABSENT_PER_PICTURE = 4
_SPLITS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


@dataclass
class _Picture:
    where: str
    name: tuple[Path, str]  # the file that lists it, and what that calls it
    absent: list[str] | None  # the classes known to be absent, if not all the others
    instances: dict[str, list[Record]] = field(default_factory=lambda: defaultdict(list))


def _of_split(files: list[Path], folder: Path, split: str) -> list[Path]:
    """In a folder that holds a training split and another, the files of one."""
    lists = {x.stem: x for x in folder.glob("ImageSets/Main/*.txt") if x.stem in ("train", "val")}
    if len(lists) == 2:
        stems = {line.strip() for line in read_text(lists[split]).splitlines()}
        return [file for file in files if file.stem in stems]
    words = {file: re.findall("[a-z]+", str(file.relative_to(folder)).lower()) for file in files}
    splits = {file: next((_SPLITS[x] for x in words[file] if x in _SPLITS), None) for file in files}
    named = set(splits.values()) - {None}
    if "train" not in named or len(named) < 2:
        return files
    return [file for file in files if splits[file] in (None, split if split in named else "test")]


def yolo_rows(classes: Path, split: str) -> Iterator[tuple[Path, Row]]:
    """The rows of the YOLO data set whose classes are listed in `classes`."""
    places = split_places(classes, split)
    folder = classes.absolute().parents[classes.absolute().parent.name == "labels"]
    pictures = [picture for place in places or [folder] for picture in pictures_in(place)]
    pictures = pictures if places else _of_split(pictures, folder, split)
    if not pictures:
        raise FileNotFoundError(f"{classes} has no pictures. They belong in images/, beside labels/.")
    names = yolo.class_names(classes)
    for picture in pictures:
        boxes = yolo.read_labels(file, names) if (file := label_file(picture)) else []
        yield classes, Row(str(picture), {"image": str(picture), "boxes": boxes})


def folder_rows(folder: Path, split: str) -> Iterator[tuple[Path, Row]]:
    """The rows of a folder of YOLO, XML or JSON annotations, each with the file that it is from."""
    classes = yolo.class_file(folder, folder / "labels")
    if classes and not any(folder.rglob("*.xml")):  # LabelImg leaves a classes.txt beside XML files too
        return yolo_rows(classes, split)
    for suffix in (".xml", ".json", ".csv"):
        files = sorted(x for x in folder.rglob("*") if x.suffix.lower() == suffix and not x.name.startswith("."))
        # COCO's own folder has captions and key points beside its boxes.
        if files := [x for x in files if x.name.startswith("instances_")] or files:
            return ((file, row) for file in _of_split(files, folder, split) for row in read_annotations(file))
    raise FileNotFoundError(f"{folder} has no annotations: no data.yaml, classes.txt, or XML, JSON or CSV files.")


def _class_name(found: Record) -> str:
    """Where a table has a title or a name beside the class, the class."""
    names = [str(found[key]) for key in ("classname", "categoryname", "class", "category") if key in found]
    if not (name := next((x for x in names if not is_number(x)), found["label"])):
        raise ValueError("The row has no phrase, and no class for its box. It needs a column named phrase or class.")
    return " ".join(name.replace("_", " ").split())


def _gather(rows: Iterable[tuple[Path, Row]]) -> dict[str, _Picture]:
    finder, pictures = PictureFinder(), dict[str, _Picture]()
    for file, row in rows:
        with located(row.where):
            record = as_record(row)
            if not isinstance(record.get("image"), str | int) and not record.get("paired"):
                raise ValueError("The row has no image. It needs a path or URL in a column named image.")
            if "phrase" in record:
                raise ValueError("The row has a phrase, and is among a detection data set's. Give its file by itself.")
            name = str(record.get("image", file.stem))
            image = (record.get("paired") and finder.find(file.stem, file)) or finder.find(name, file)
            image = image or str(resolve_image(name, file.parent))
            picture = pictures.setdefault(image, _Picture(row.where, (file, name), record.get("absent")))
            if picture.name[0] == file and Path(picture.name[1]) != Path(name):
                raise ValueError(f"{picture.name[1]} and {name} both lead to {image}. Put each where its path says.")
            for found in row_objects(record):
                picture.instances[_class_name(found)].append(found)
    return pictures


def class_examples(rows: Iterable[tuple[Path, Row]], source: Path) -> Iterator[Row]:
    """For each picture, a row for each class that is in it, and for a few of the data set's that are not."""
    pictures = _gather(rows)
    # Only classes with an instance: exports also list parents, such as "animals", which are never absent.
    classes = sorted({name for picture in pictures.values() for name in picture.instances})
    if not classes:
        raise ValueError(f"{source} has no boxes.")
    if source.suffix.lower() in (".csv", ".xlsx", ".parquet") and all(map(is_number, classes)):
        raise ValueError(f"The classes of {source} are numbers. They become the phrases, so give their names.")
    for image, picture in pictures.items():
        for name, boxes in picture.instances.items():
            if targets := [box for box in boxes if not box.get("crowd")]:  # a crowd is neither a target nor absent
                yield Row(picture.where, {"image": image, "phrase": name, "targets": targets, "kind": "present"})
        known = classes if picture.absent is None else [_class_name({"label": x}) for x in picture.absent]
        absent = [name for name in known if name not in picture.instances]
        for name in random.Random(Path(image).name).sample(absent, min(len(absent), ABSENT_PER_PICTURE)):
            yield Row(picture.where, {"image": image, "phrase": name, "targets": [], "kind": "absent"})
