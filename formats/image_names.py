"""Which picture an annotation file means by a name."""

import os
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote, urlsplit

from ..processing.images import find_path, is_url
from .tables import resolve_image


def name_parts(name: str) -> tuple[str, ...]:
    """A path's or URL's parts from the last to the first, as a disk that ignores case would compare them."""
    name = unquote(urlsplit(name).path) if is_url(name) else name
    parts = PureWindowsPath(unicodedata.normalize("NFC", name).strip().casefold()).parts
    return tuple(part for part in reversed(parts) if part != "..") or ("",)


def short_names(file_name: str) -> set[str]:
    """What a file may be called: its name, its stem, or the number that COCO's results have for it."""
    stem = os.path.splitext(file_name)[0]
    number = re.fullmatch(r"(?:coco_\w+_)?0*(\d+)", stem)
    return {file_name, stem, *(number.groups() if number else ())}


def names_of_image(names: Collection[str], image: str, file: Path) -> set[str]:
    """Those of the names in `file` that mean `image`: by their path from the file, or else by their ending."""
    location = image if is_url(image) else find_path(os.path.abspath(os.path.expanduser(image)))
    wanted = name_parts(location)
    short = short_names(wanted[0])
    alike = sorted(name for name in names if name_parts(name)[0] in short)
    places = {name: str(resolve_image(name, file.parent)) for name in alike}
    if exact := {name for name in alike if os.path.realpath(places[name]) == os.path.realpath(location)}:
        return exact
    # A name that leads to another file means that file, unless the image ends in all of it, as a copy would.
    others = {
        name
        for name in alike
        if name_parts(name)[1:] != wanted[1 : len(name_parts(name))] and os.path.isfile(places[name])
    }
    shared = {x: len(os.path.commonprefix([name_parts(x)[1:], wanted[1:]])) for x in alike if x not in others}
    if not shared:
        raise ValueError(f"{file} has boxes for {len(names)} images, such as {min(names)}, and none for {image}.")
    best = [name for name in shared if shared[name] == max(shared.values())]
    best = [
        name for name in best if len(name_parts(name)) == shared[name] + 1
    ] or best  # no folder speaks against these
    if len(set(map(name_parts, best))) > 1 or (len(name_parts(best[0])) > 1 and not shared[best[0]] and others):
        first, second = [*best, *sorted(others)][:2]
        raise ValueError(f"{file} has boxes for both {first} and {second}, and either could be {image}.")
    return set(best)
