"""Teaches a checkpoint an invented name from a few dozen photographs, and measures what it learns and what it keeps.

    python benchmarks/fine_tuning.py --model CHECKPOINT --data_dir DIR [--task logo] [further flags of train_hf.py]

All photographs for the new name are from RefCOCO's training split. Those that measure it are not fine-tuned on, but the
default checkpoint was trained on them under their real names.
"""

import argparse
import json
import os
import random
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

import semvlbert
from semvlbert.apps.evaluation import as_grounder, ask, read_questions
from semvlbert.apps.reporting import GOOD_MATCH
from semvlbert.apps.scoring import summarize
from semvlbert.processing.images import read_size
from semvlbert.training.arguments import parse_arguments
from semvlbert.training.data.records import Picture
from semvlbert.training.run import run
from semvlbert.training.sources.refcoco import coco_pictures, load_refcoco

Row = dict[str, Any]
# From shuffled photographs and a scratch folder, to the rows of those that show the thing, and those that do not.
Task = Callable[[list[Picture], Path], tuple[dict[Picture, Row], list[Picture]]]
PHRASE = "the zorble"
TRAINING, HELD_OUT, ABSENT = 32, 30, 50  # photographs
LEAST_SIDE = 40  # pixels, of a thing that is alone in its photograph
OTHER_NAMES = ["giraffe", "bus", "refrigerator", "elephant", "pizza", "dog", "laptop", "horse"]


def _row(image: Any, targets: Sequence[Sequence[float]], phrase: str = PHRASE) -> Row:
    return {"image": os.path.abspath(image), "phrase": phrase, "targets": [list(map(float, box)) for box in targets]}


def _coco_row(picture: Picture, targets: Sequence[Sequence[float]]) -> Row:
    """Annotations are for COCO's size, and the file may be smaller."""
    scale = np.divide(read_size(str(picture.image)) * 2, picture.size * 2)
    return _row(picture.image, (targets * scale).tolist())


def _boxes(picture: Picture, name: str) -> list[Sequence[float]]:
    return [thing.box for thing in picture.things if thing.name == name]


def _classes(picture: Picture) -> set[str]:
    return {thing.name for thing in picture.things}


def whole_class(name: str, pictures: list[Picture], _: Path) -> tuple[dict[Picture, Row], list[Picture]]:
    """One of COCO's classes, against photographs of anything else. RefCOCO refers to it where there are several."""
    shown = [x for x in pictures if any(phrase.category == name for phrase in x.phrases)]
    return {x: _coco_row(x, _boxes(x, name)) for x in shown}, [x for x in pictures if name not in _classes(x)]


def lone_rows(name: str, pictures: list[Picture]) -> list[Row]:
    """Of the first photographs that have just one thing of the class."""
    lone = [(x, boxes[0]) for x in pictures if len(boxes := _boxes(x, name)) == 1]
    large = [(x, box) for x, box in lone if np.subtract(box[2:], box[:2]).min() >= LEAST_SIDE]
    return [_coco_row(x, [box]) for x, box in large[:HELD_OUT]]


def narrow_kind(pictures: list[Picture], _: Path) -> tuple[dict[Picture, Row], list[Picture]]:
    """The catcher among baseball players, against photographs of other people."""
    rows = {x: _coco_row(x, y.targets) for x in pictures for y in x.phrases if y.text == "catcher"}
    others = [x for x in pictures if "person" in _classes(x) and x not in rows]
    return rows, [x for x in others if not any(name.startswith("baseball") for name in _classes(x))]


def small_logo(pictures: list[Picture], folder: Path) -> tuple[dict[Picture, Row], list[Picture]]:
    """A synthetic mark, 6% to 10% of the photograph's longer side, against photographs without it."""
    logo, rng, rows = Image.new("RGBA", (96, 96)), random.Random(0), {}
    draw = ImageDraw.Draw(logo)
    draw.ellipse((0, 0, 95, 95), "#13838f", "white", 6)
    draw.polygon([(48, 14), (80, 70), (16, 70)], "#ffb300")
    draw.ellipse((38, 42, 58, 62), "#7b1fa2")
    for picture in pictures[: TRAINING + HELD_OUT]:
        image = Image.open(str(picture.image)).convert("RGB")
        side = round(max(image.size) * rng.uniform(0.06, 0.1))
        left, top = (rng.randrange(length - side) for length in image.size)
        mark = logo.rotate(rng.uniform(-20, 20)).resize((side, side))
        image.paste(mark, (left, top), mark)
        image.save(folder / f"{picture.key}.png")
        rows[picture] = _row(folder / f"{picture.key}.png", [(left, top, left + side, top + side)])
    return rows, pictures[TRAINING + HELD_OUT :]


TASKS: dict[str, Task] = {"narrow": narrow_kind, "logo": small_logo}


def write_files(data_dir: str, task: str, folder: Path) -> None:
    pictures = [x for x in coco_pictures(load_refcoco(data_dir, "refcoco")["train"]) if os.path.isfile(str(x.image))]
    random.Random(0).shuffle(pictures)
    rows, without = TASKS.get(task, partial(whole_class, task))(pictures, folder)
    if len(rows) <= TRAINING:
        raise SystemExit(f"--task {task} has {len(rows)} photographs, and needs more than {TRAINING}.")
    held_out = list(rows)[TRAINING : TRAINING + HELD_OUT]
    others = [(x, name) for x in held_out for name in OTHER_NAMES if name not in _classes(x)]
    files = {
        "train": list(rows.values())[:TRAINING],
        "found": [rows[picture] for picture in held_out],
        "alone": lone_rows(task, [picture for picture in pictures if picture not in rows]),
        "absent": [_row(picture.image, []) for picture in without[:ABSENT]],
        "others": [_row(rows[picture]["image"], [], f"the {name}") for picture, name in others],
    }
    for name, lines in files.items():
        print(f"{name}: {len(lines)} rows")
        if lines:
            (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)))


def measure(checkpoint: str, folder: Path, open_world: Path) -> dict[str, float]:
    pipe = semvlbert.pipeline(checkpoint, device="cpu")

    def figures(path: Path) -> dict[str, Any]:
        return summarize(ask(as_grounder(pipe), read_questions(str(path), folder), GOOD_MATCH)).overall.as_dict()

    found = {name: figures(folder / f"{name}.jsonl")["at_threshold"]["value"] for name in ("found", "absent", "others")}
    results = {
        "new thing found": found["found"],
        "new name matches other photographs": 1 - found["absent"],
        "absent names match its photographs": 1 - found["others"],
    }
    if (lone := folder / "alone.jsonl").exists():
        results["new thing found where it is alone"] = figures(lone)["at_threshold"]["value"]
    if open_world.is_dir():
        things = figures(open_world / "things.jsonl")
        results["things.jsonl, accuracy"] = things["accuracy"]["value"]
        results["things.jsonl, at threshold"] = things["at_threshold"]["value"]
        results["commands.jsonl, at threshold"] = figures(open_world / "commands.jsonl")["at_threshold"]["value"]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--model", default="default")
    parser.add_argument("--data_dir", required=True, help="RefCOCO's official download")
    parser.add_argument("--task", default="elephant", help="narrow, logo, or one of COCO's classes")
    parser.add_argument("--open_world", type=Path, default=Path(__file__).parents[2] / "shared" / "open_world")
    args, more = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_files(args.data_dir, args.task, folder)
        flags = ["--model_name_or_path", args.model, "--do_train", "--train_file", folder / "train.jsonl"]
        flags += ["--output_dir", folder / "model", "--cache_dir", folder / "cache", "--save_strategy", "no"]
        start = time.process_time()
        run(parse_arguments([*map(str, flags), *more]), semvlbert.default_checkpoint)
        print(f"Training took {time.process_time() - start:.0f} CPU-seconds.")
        before, after = (measure(x, folder, args.open_world) for x in (args.model, str(folder / "model")))
    print(f"{'':36}  Before   After")
    for name in before:
        print(f"{name:36}  {before[name]:6.1%}  {after[name]:6.1%}")
    print(f"In all, {time.process_time():.0f} CPU-seconds.")


if __name__ == "__main__":
    main()
