"""Labelling a folder: every instance of each phrase in every picture."""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from ..formats.annotations import LabelledPicture, write_annotations
from ..formats.files import digest
from ..pipeline_semvlbert import VisualGroundingPipeline
from ..processing.images import has_picture_suffix
from ..runtime.export_cache import weights_key
from .outputs import Output, cache_note, own_fingerprint
from .reporting import printable


def _fail(error: OSError) -> None:
    raise error


def find_pictures(folder: Path) -> list[Path]:
    """Those in `folder` and below it, but for hidden ones and the copies in a data set that we wrote there."""
    pictures = []
    for parent, folders, names in os.walk(folder, onerror=_fail):
        folders[:] = [x for x in folders if x[0] != "." and not own_fingerprint(Path(parent, x))]
        pictures += [Path(parent, x) for x in names if x[0] != "." and has_picture_suffix(x)]
    return sorted(pictures)


def _check_no_last_copies(output: Output, images: Sequence[Path]) -> None:
    """An earlier data set holds its pictures, whose originals may be gone by now."""
    if copies := find_pictures(output.path) if output.path.is_dir() else []:
        originals = {digest(image.read_bytes()) for image in images if image.is_file()}
        if lone := next((x for x in copies if digest(x.read_bytes()) not in originals), None):
            raise FileExistsError(
                f"{output.name} holds {lone.name}, which is not among the pictures to label and would be lost. "
                "Choose another name, or remove it."
            )


def _instances(pipe: VisualGroundingPipeline, image: Path, phrases: list[str], threshold: float) -> dict[str, Any]:
    scene = pipe.encode(str(image))
    answers = pipe(scene, phrases, top_k=None, threshold=threshold)
    found = [(phrase, answer) for phrase, ranked in zip(phrases, answers, strict=True) for answer in ranked]
    return {
        "size": scene.size,
        "boxes": [list(answer["box"].values()) for _, answer in found],
        "labels": [phrase for phrase, _ in found],
        "scores": [answer["score"] for _, answer in found],
    }


def _read_progress(path: Path) -> dict[str, Any]:
    done: dict[str, Any] = {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with contextlib.suppress(ValueError):  # a line that was cut short
            done |= json.loads(line)
    return done


def _label_pictures(
    pipe: VisualGroundingPipeline,
    images: Sequence[Path],
    phrases: list[str],
    threshold: float,
    progress: Path,
    options: dict[str, Any],
) -> list[LabelledPicture]:
    """The pictures that can be read. The others are named on standard error.

    Each result is added to the file `progress`, under a key of all that it depends on: `options` is how the pipeline
    was made. One that is there already is not worked out again.
    """
    pipe.processor.encode_text(phrases)  # a bad phrase is no picture's fault
    source = str(pipe.model.name_or_path)
    files = weights_key(source, {"revision": options["revision"]}, cache_note(Path(source).resolve(), "weights"))
    weights = files, pipe.model.config.to_json_string(), pipe.precision
    model = version("semvlbert"), weights, pipe.processor.to_json_string(), options
    job, done, pictures = digest(repr((model, phrases, threshold)).encode()), _read_progress(progress), []
    with progress.open("a", encoding="ascii") as file:
        for image in tqdm(images, unit=" pictures", delay=1):
            try:
                key = job + digest(image.read_bytes())
                found = done.get(key) or _instances(pipe, image, phrases, threshold)
            except (ValueError, OSError) as error:
                tqdm.write(printable(f"Left out {image.name}: {error}"), sys.stderr)
                continue
            if key not in done:
                print(f"\n{json.dumps({key: found})}", end="", file=file, flush=True)
            pictures.append(LabelledPicture(image, **found)._replace(size=tuple(found["size"])))
    return pictures


def label_folder(
    load_pipeline: Callable[[], VisualGroundingPipeline],
    options: dict[str, Any],
    folder: str,
    phrases: Sequence[str],
    threshold: float,
    out: str,
    format: str,
) -> None:
    """Write the annotations of every picture that can be read, and then raise if any could not."""
    if not (root := Path(folder).expanduser().resolve()).is_dir():
        raise NotADirectoryError(f"No folder at {folder!r}.")
    output = Output(out, [root], folder=format != "coco")
    if not (images := find_pictures(root)):
        raise ValueError(f"{folder} holds no pictures.")
    output.protect(images)
    _check_no_last_copies(output, images)
    classes, progress = list(dict.fromkeys(map(str.strip, phrases))), cache_note(output.path, "progress")
    if not (pictures := _label_pictures(load_pipeline(), images, classes, threshold, progress, options)):
        raise ValueError(f"No picture in {folder} could be labelled.")
    with output.replacing() as path:
        write_annotations(path, format, pictures, classes)

    for name in classes:
        counts = [x.labels.count(name) for x in pictures if name in x.labels]
        print(f'"{printable(name)}": {sum(counts)} found, in {len(counts)} of {len(pictures)} pictures')
    print(f"Saved {out}.")
    if failures := len(images) - len(pictures):
        raise ValueError(f"{failures} of {len(images)} pictures were left out. Run this again to retry only those.")
    progress.unlink(missing_ok=True)
