"""Accuracy through the public pipeline, from image files.

python benchmarks/accuracy.py --data_dir DIR [--parts photographs sentences screens absent twins colors]
"""

import argparse
import os
import random
import re
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm.auto import tqdm

import semvlbert
from semvlbert.apps.reporting import GOOD_MATCH
from semvlbert.formats.boxes import Box
from semvlbert.training.data.augmentation import as_spoken
from semvlbert.training.data.records import Phrase, Picture
from semvlbert.training.metric import is_correct
from semvlbert.training.sources.refcoco import coco_pictures, load_refcoco
from semvlbert.training.synthetic.absent_phrases import Photographs
from semvlbert.training.synthetic.lexicon import COLORS
from semvlbert.training.synthetic.screen_commands import Commands
from semvlbert.training.synthetic.screens import make_screens
from semvlbert.training.synthetic.titles import Titles

DATASETS = ("refcoco", "refcoco+")
TWINS = [("cat", "dog"), ("horse", "cow"), ("bus", "train"), ("car", "truck"), ("pizza", "cake")]
Outcomes = dict[str, list[tuple[float, bool]]]  # each phrase's top score, and whether its box is right


def answer(
    pipe: semvlbert.VisualGroundingPipeline, scene: semvlbert.Scene, phrases: Sequence[Phrase]
) -> list[tuple[float, bool]]:
    outcomes = []
    for phrase, best in zip(phrases, pipe(scene, [phrase.text for phrase in phrases]), strict=True):
        right = bool(best and phrase.target and is_correct(list(best[0]["box"].values()), phrase.target)[0])
        outcomes.append((best[0]["score"] if best else 0.0, right))
    return outcomes


def absent_sets(pictures: list[Picture], namer: Photographs, asked: dict[str, dict[str, list[Phrase]]]) -> None:
    """Ask each phrase of its own photograph and of one without its class, so that wording cannot tell them apart."""
    rng, classes = random.Random(0), {x.key: set(x.given.labels) for x in pictures if x.given}
    for picture in pictures:
        real = [phrase for phrase in picture.phrases if namer.names_its_class(phrase)]
        names = [Phrase(f"the {name}", None, name) for name in sorted(classes[picture.key])]
        for kind, phrases in (("real phrases", rng.sample(real, min(3, len(real)))), ("class names", names)):
            for phrase in phrases:
                other = rng.choice([key for key, present in classes.items() if phrase.category not in present])
                asked[picture.key][f"present, {kind}"].append(phrase)
                asked[other][f"absent, {kind}"].append(phrase._replace(target=None))


def twin_sets(pictures: list[Picture], asked: dict[str, dict[str, list[Phrase]]]) -> None:
    """The hard case of an absent thing: "the dog", asked of a photograph with a cat."""
    for picture in pictures:
        for here, twin in [*TWINS, *(pair[::-1] for pair in TWINS)]:
            if picture.given and here in picture.given.labels and twin not in picture.given.labels:
                asked[picture.key]["present, class names of twins"].append(Phrase(f"the {here}", None, here))
                asked[picture.key]["absent, class names of twins"].append(Phrase(f"the {twin}", None, twin))


def photographs(
    pipe: semvlbert.VisualGroundingPipeline, args: argparse.Namespace, splits: dict[str, Any], split: str
) -> Outcomes:
    asked: dict[str, dict[str, list[Phrase]]] = defaultdict(lambda: defaultdict(list))
    pictures: dict[str, Picture] = {}
    rng = random.Random(0)
    for name in DATASETS:
        for picture in coco_pictures(splits[name][split]):
            if os.path.isfile(str(picture.image)):
                pictures.setdefault(picture.key, picture)
                if "photographs" in args.parts:
                    asked[picture.key][name] = picture.phrases
                if "sentences" in args.parts:
                    spoken = [
                        x._replace(text=as_spoken(x.text, rng, "val", x.category == "person")) for x in picture.phrases
                    ]
                    asked[picture.key][f"{name} as sentences"] = spoken
    if "absent" in args.parts:
        absent_sets(list(pictures.values()), Photographs(coco_pictures(splits["refcoco"]["train"])), asked)
    if "twins" in args.parts:
        twin_sets(list(pictures.values()), asked)
    outcomes: Outcomes = defaultdict(list)
    for key, sets in tqdm(asked.items(), split, mininterval=10):
        picture, image = pictures[key], pipe.processor.load_image(pictures[key].image)
        assert picture.given is not None
        scale = np.divide(image.size * 2, picture.size * 2)  # the files may be smaller than when annotated
        given = picture.given.boxes * scale
        given[:, 2:] = np.maximum(given[:, 2:], given[:, :2] + 0.01)  # COCO has a few empty boxes
        for boxes in args.boxes:
            scene = pipe.encode(image, given if boxes == "given" else None)
            for name, phrases in sets.items():
                if boxes == "given" or "sentences" not in name:
                    scaled = [x._replace(target=x.target and tuple(x.target * scale)) for x in phrases]
                    outcomes[f"{split}, {boxes} boxes: {name}"] += answer(pipe, scene, scaled)
    return outcomes


def colored_objects(splits: dict[str, Any]) -> dict[str, list[tuple[Picture, Box, str]]]:
    """Val objects that the players call one colour, by a phrase for them with {} in the colour's place."""
    said: dict[tuple[str, Box], list[Phrase]] = defaultdict(list)
    pictures = {}
    for picture in (x for name in DATASETS for x in coco_pictures(splits[name]["val"]) if os.path.isfile(str(x.image))):
        pictures[picture.key] = picture
        for phrase in picture.phrases:
            said[picture.key, phrase.targets[0]].append(phrase)
    objects = defaultdict(list)
    for (key, box), phrases in said.items():
        text, category = " | ".join(x.text for x in phrases).replace("grey", "gray"), phrases[0].category
        noun = "shirt" if category == "person" else category.split()[-1]
        if len(named := set(COLORS) & set(text.split())) == 1 and re.search(rf"\b{min(named)} {noun}\b", text):
            wording = "the person in the {} shirt" if category == "person" else f"the {{}} {category}"
            objects[wording].append((pictures[key], box, min(named)))
    return objects


def colors(pipe: semvlbert.VisualGroundingPipeline, splits: dict[str, Any]) -> Outcomes:
    """Each phrase is asked of its own object's box, and of the box of one of its kind in another colour."""
    rng = random.Random(0)
    outcomes: Outcomes = defaultdict(list)
    for wording, objects in colored_objects(splits).items():
        for own in rng.sample(objects, min(60, len(objects))):
            if others := [other for other in objects if other[2] != own[2]]:
                for name, (picture, box, _) in (("present", own), ("absent", rng.choice(others))):
                    scene = pipe.encode(pipe.processor.load_image(picture.image)._replace(size=picture.size), [box])
                    outcomes[f"{name}, colours"] += answer(pipe, scene, [Phrase(wording.format(own[2]), None)])
    return outcomes


def screens(pipe: semvlbert.VisualGroundingPipeline, args: argparse.Namespace, splits: dict[str, Any]) -> Outcomes:
    """Held-out layouts, title words and templates, with tiles from val photographs."""
    sources = [x for x in coco_pictures(splits["refcoco"]["val"]) if os.path.isfile(str(x.image))]
    titles, rng = Titles(pipe.processor.tokenizer.get_vocab(), "val"), random.Random(args.seed)
    outcomes: Outcomes = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for screen in make_screens(sources, args.screens, "val", folder, args.seed):
            image = pipe.processor.load_image(screen.picture.image)._replace(size=screen.picture.size)
            assert screen.picture.given is not None
            labels = titles.titles(len(screen.subjects), rng)
            commands = Commands(screen, labels, titles, rng)
            phrases = [commands.draw() for _ in range(12)]
            found = answer(pipe, pipe.encode(image, screen.picture.given.boxes, labels), phrases)
            for phrase, outcome in zip(phrases, found, strict=True):
                outcomes[f"screens: {phrase.category}"].append(outcome)
                if phrase.target and phrase.category != "content":
                    outcomes["screens: by title, position, ordinal, cell or relation"].append(outcome)
                if phrase.target:
                    outcomes["screens: present"].append(outcome)
                if args.show_errors and phrase.target and not outcome[1]:
                    print("wrong:", phrase.text, f"({len(labels)} tiles, {screen.columns} columns)")
    return outcomes


def auroc(present: np.ndarray, absent: np.ndarray) -> float:
    return float((np.sign(present[:, None] - absent).mean() + 1) / 2)


def calibration_error(scores: np.ndarray, right: np.ndarray, bins: int = 10) -> float:
    """Expected gap between the top score and how often its box is right."""
    return float(abs(np.bincount((scores * bins).astype(int).clip(max=bins - 1), scores - right)).sum() / len(scores))


def report(outcomes: Outcomes) -> None:
    for name in sorted(outcomes):
        scores, right = np.array(outcomes[name]).T
        line = f"{name}: {len(scores)} phrases, {100 * (scores < GOOD_MATCH).mean():.1f}% below {GOOD_MATCH}"
        if "absent" in name:
            present, present_right = np.array(outcomes[name.replace("absent", "present")]).T
            line += f", AUROC {auroc(present, scores):.3f}"
            if "real phrases" in name:  # the others have no single right box
                error = calibration_error(np.r_[present, scores], np.r_[present_right, right])
                line += f", ECE with the present ones {error:.3f}"
        elif "class names" not in name and "colours" not in name:
            line += f", accuracy {100 * right.mean():.2f}%, ECE {calibration_error(scores, right):.3f}"
        print(line, flush=True)


def main() -> None:
    parts = ["photographs", "sentences", "screens", "absent", "twins", "colors"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data_dir", required=True)
    parser.add_argument("--model")
    parser.add_argument("--backend", default="torch")
    parser.add_argument("--device")
    parser.add_argument("--dtype", help="default: the fast path")
    parser.add_argument("--num_patches", type=int)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--splits", nargs="+", default=["val"])
    parser.add_argument("--boxes", nargs="+", choices=["given", "detected"], default=["given", "detected"])
    parser.add_argument("--screens", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0, help="of the screens")
    parser.add_argument("--show_errors", action="store_true", help="print the commands on screens that went wrong")
    args = parser.parse_args()
    options = {key: value for key in ("dtype", "num_patches") if (value := getattr(args, key))}
    pipe = semvlbert.pipeline(args.model, args.device, args.backend, **options)
    splits = {name: load_refcoco(args.data_dir, name) for name in DATASETS}
    if "screens" in args.parts:
        report(screens(pipe, args, splits))
    if "colors" in args.parts:
        report(colors(pipe, splits))
    for split in args.splits if set(args.parts) - {"screens", "colors"} else []:
        report(photographs(pipe, args, splits, split))


if __name__ == "__main__":
    main()
