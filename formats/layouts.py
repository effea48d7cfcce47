"""Where a detection data set keeps its pictures and label files."""

import os
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from ..processing.images import find_path, has_picture_suffix, is_url
from . import yolo
from .image_names import name_parts, short_names
from .tables import read_text, resolve_image


class PictureFinder:
    """Finds the pictures of a detection data set, in the folders where annotation tools put them."""

    def __init__(self) -> None:
        self._listing = cache(self._list)
        self._folders = cache(self._list_folders)

    @staticmethod
    def _list(folder: Path) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for name in filter(has_picture_suffix, sorted(os.listdir(folder)) if folder.is_dir() else []):
            for short in short_names(name_parts(name)[0]):
                found[short].append(folder / name)
        return found

    @staticmethod
    def _list_folders(home: Path, split: str) -> list[Path]:
        """A split's own folder comes before the shared ones, since two splits may use one name."""
        own = [] if split == "." else [split, f"images/{split}", f"../{split}", f"../images/{split}"]
        shared = ["images", "data", "images/default", f"../../images/{home.name}", "../JPEGImages", "../images", ".."]
        return [folder for x in [".", *own, *shared] if (folder := Path(os.path.normpath(home / x))).is_dir()]

    def find(self, name: str, file: Path) -> str | None:
        """The picture that `file` calls `name`, which may lack its suffix or start with another computer's folders."""
        if is_url(name):
            return name
        split = re.split(r"^instances_|^_?annotations?[_.]", file.stem)[-1]
        folders = self._folders(file.absolute().parent, "." if split in (name, Path(name).stem) else split)
        for folder in folders:
            if os.path.isfile(path := str(resolve_image(name, folder))):
                return os.path.normpath(path)
        for folder in folders:
            found = self._listing(folder).get(name_parts(name)[0], [])
            if len(found) > 1:
                raise ValueError(f"{name} could be {found[0]} or {found[1]}.")
            if found:
                return str(found[0])
        return None


def split_places(path: Path, split: str) -> list[Path]:
    """The folders or lists of pictures that data.yaml has for a split."""
    settings, home = yolo.read_settings(path), path.absolute().parent
    keys = ["train"] if split == "train" else ["val", "valid", "test", "train"]
    entries: str | list[str] = next((settings[key] for key in keys if settings.get(key)), [])
    places = []
    for entry in entries if isinstance(entries, list) else [entries]:
        # `path` is often another computer's, and Roboflow writes ../train/images for train/images.
        root = settings.get("path", "")
        tried = [home / root / entry, home / entry.removeprefix("../"), home.parent / root / entry, home / entry]
        if not (found := next(filter(Path.exists, tried), None)):
            raise FileNotFoundError(f"{path} names {entry}, and there is no {tried[0]}.")
        places.append(found)
    return places


def pictures_in(place: Path) -> list[Path]:
    if place.is_dir():
        return sorted(x for x in place.rglob("*") if has_picture_suffix(x.name) and not x.name.startswith("."))
    # Darknet's lists start at the folder above their own, which it calls data.
    lines = [line.strip() for line in read_text(place).splitlines() if line.strip()]
    tried = [[str(resolve_image(x, place.parent)) for x in (line, line.removeprefix("data/"))] for line in lines]
    return [Path(next(filter(os.path.exists, paths), paths[0])) for paths in tried]


def label_file(picture: Path) -> Path | None:
    """YOLO's label file for a picture."""
    before, _, after = picture.as_posix().rpartition("/images/")
    tried = [Path(before, "labels", after), picture, picture.parent / "labels" / picture.name]
    return next(filter(Path.is_file, (Path(find_path(str(x.with_suffix(".txt")))) for x in tried)), None)
