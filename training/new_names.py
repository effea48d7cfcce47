"""Rows of the name table for the user's own names, fitted to the towers' embeddings of their targets.

A name's row is read only when a phrase says that name, so a new row takes nothing from what the model knew.
"""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from ..formats.boxes import Box, box_iou
from ..losses import POSITIVE_IOU
from ..processing import SemanticVLBertProcessor
from ..processing.name_table import TOWERS, NameTable, word_forms
from ..siglip_backbone import TEMPERATURE
from .data.cache import ImageCache
from .data.mentions import Mention, find_mention
from .data.records import Phrase, Picture, overlaps
from .data.replay import APART
from .synthetic.lexicon import COLORS

LEAST_PHRASES = 3  # with a target, before words that the table lists get a row of the user's
MOST_PICTURES = 200  # that one name is fitted to
# About the logits of a listed name on a box that it fits, and on one that it does not.
LEVELS = {"backbone": (11.0, 6.0), "detector": (-2.5, -6.0)}
RIVAL = 4.0  # a name within so many logits of a box's best class may be true of it
CLASS_LIFT = 9.0  # logits by which a thing's own name beats the average name
NEAREST = 3  # listed names that a new row starts from
PRIOR = 0.3  # the pull towards the starting row, in the spread of the table's rows


class Sighting(NamedTuple):
    """What a picture's phrases say about one name."""

    picture: Picture
    targets: list[Box]
    complete: bool  # no other box of the picture has that name


class _Boxes(NamedTuple):
    """N boxes as one tower sees them. A name's logit is linear in its embedding."""

    weights: Tensor  # (N, D)
    bias: Tensor  # (N,)
    best: Tensor  # (N,), the best class's logit

    def logits(self, names: Tensor) -> Tensor:
        """(..., D) -> (..., N)."""
        return names @ self.weights.T + self.bias

    def agree_with(self, name: Tensor) -> bool:
        return bool((self.logits(name) - self.best).median() > -RIVAL)


def _is_new(name: str, table: NameTable) -> bool:
    return not all(map(table.row, name.split()))


def _mention(picture: Picture, phrase: Phrase, processor: SemanticVLBertProcessor, table: NameTable) -> Mention | None:
    if not (mention := find_mention(processor.tokenize([phrase.text])[0].words)):
        return None
    words = mention.name.split()
    if words[0] in COLORS and _is_new(" ".join(words[1:]), table):  # "the red zorble" is one of the zorbles
        mention = Mention(" ".join(words[1:]), False)
    if picture.given and any(picture.given.labels):  # a title tells which box is meant, whatever its picture shows
        titles = {word for tokens in processor.tokenize(picture.given.labels, "label") for word in tokens.words}
        return mention if _is_new(mention.name, table) and titles.isdisjoint(words) else None
    return mention


def find_sightings(pictures: Sequence[Picture], processor: SemanticVLBertProcessor) -> dict[str, list[Sighting]]:
    """For each name that the pictures show often enough to learn, where it is and where it is not."""
    if (table := processor.names) is None:
        return {}
    said = [(x, y, z) for x in pictures if x.image for y in x.phrases if (z := _mention(x, y, processor, table))]
    names, uses = {mention.name for *_, mention in said}, defaultdict(list)
    for picture, phrase, mention in said:
        if phrase.target or mention.alone:
            singular = [form for form in word_forms(mention.name) if form in names][-1]
            uses[singular].append((picture, phrase, mention.alone))
    sightings = {}
    for name, rows in uses.items():
        shown = sum(bool(phrase.target) for _, phrase, _ in rows)
        if shown and (_is_new(name, table) or (shown >= LEAST_PHRASES and any(alone for *_, alone in rows))):
            merged: dict[Picture, Sighting] = {}
            for picture, phrase, alone in rows:
                _, targets, complete = merged.get(picture, (picture, [], False))
                merged[picture] = Sighting(picture, [*targets, *phrase.targets], complete or alone)
            ordered = sorted(merged.values(), key=lambda x: random.Random(x.picture.key).random())
            present, absent = ([x for x in ordered if bool(x.targets) == has] for has in (True, False))
            sightings[name] = present[:MOST_PICTURES] + absent[:MOST_PICTURES]
    return sightings


def _seen_by(tower: str, picture: Picture, box_embeds: ImageCache) -> tuple[np.ndarray, _Boxes]:
    """A picture's (N, 4) xyxy boxes, and their embeddings. The backbone has the targets themselves too."""
    if tower == "backbone":
        entry = box_embeds[str(picture.image)]
        embeds, best = entry["embeds"].float()[:, :-1], entry["embeds"].float()[:, -1]
        return entry["boxes"].numpy() * (picture.size * 2), _Boxes(TEMPERATURE * embeds, torch.zeros_like(best), best)
    pool = picture.detected[0]
    embeds = load_file(str(pool.entry))["embeds"].float()
    scale, shift, best = embeds[:, -3:].T
    return pool.candidates.boxes, _Boxes(embeds[:, :-3] * scale[:, None], shift * scale, best)


def _examples(tower: str, sightings: Sequence[Sighting], box_embeds: ImageCache) -> tuple[_Boxes, _Boxes]:
    """The boxes that have the name, and those that do not."""
    right, wrong = [], []
    for picture, targets, complete in sightings:
        boxes, seen = _seen_by(tower, picture, box_embeds)
        fitting, apart = np.zeros(0, int), np.ones(len(boxes), bool)
        if targets and len(boxes):
            ious = box_iou(boxes[:, None], targets)
            fitting = np.unique(ious.argmax(0)[ious.max(0) > POSITIVE_IOU])
            # The backbone pools whatever lies in a box, so only the detector can tell a thing from its parts.
            apart = (overlaps(boxes, targets) if tower == "backbone" else ious.max(1)) < APART
            if not complete:  # the boxes most like the targets may be more of them
                units = F.normalize(seen.weights, dim=-1)
                likeness = (units @ units[ious.argmax(0)].T).amax(1)
                apart &= (likeness < likeness.quantile(0.8)).numpy()
        right.append([values[torch.from_numpy(fitting)] for values in seen])
        wrong.append([values[torch.from_numpy(apart)] for values in seen])
    return _Boxes(*map(torch.cat, zip(*right, strict=True))), _Boxes(*map(torch.cat, zip(*wrong, strict=True)))


def _other_classes(table: NameTable, tower: str, right: _Boxes, wrong: _Boxes) -> _Boxes:
    """Stand-ins for things that the user's pictures lack: their average box, moved towards each unlike class."""
    classes = table.class_embeds[tower]
    fit, directions = right.logits(classes).mean(1), classes - classes.mean(0)
    moves = (CLASS_LIFT * directions / (classes * directions).sum(1, keepdim=True))[fit < fit.max() - RIVAL]
    around = wrong if len(wrong.bias) else right
    return _Boxes(around.weights.mean(0) + moves, around.bias.mean().expand(len(moves)), torch.zeros(len(moves)))


def _nearest_rows(embeds: Tensor, right: _Boxes, wrong: _Boxes) -> list[int]:
    """Which of the names (V, D) best tell the targets from the other boxes.

    A few pictures cannot show all that a thing is not. These names bring that from the towers' own training.
    """
    contrast = right.weights.mean(0) - wrong.weights.sum(0) / max(len(wrong.bias), 1)
    return (embeds @ contrast).topk(NEAREST).indices.tolist()


def _fit(table: NameTable, tower: str, start: Tensor, right: _Boxes, wrong: _Boxes, pictures: int) -> Tensor:
    """The codes nearest to `start` that give the boxes about the logits that a listed name would."""
    high, low = LEVELS[tower]
    spread = table.tensors[f"{tower}.codes"][: 1 + table.num_classes].float().std(0)
    others, shift = _other_classes(table, tower, right, wrong), torch.zeros(len(start), requires_grad=True)
    optimizer = torch.optim.LBFGS([shift], max_iter=30, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        name = table.decode(start + shift * spread, tower)
        total = F.softplus(right.best.clamp(min=high) - right.logits(name)).mean()
        total = total + F.softplus(wrong.logits(name) - (wrong.best - RIVAL).clamp(max=low)).sum() / (10 * pictures)
        total = total + 10 * F.softplus(others.logits(name) - low).sum() / table.num_classes
        total = total + PRIOR * shift.square().sum() / max(pictures, 16)
        total.backward()
        return total

    optimizer.step(loss)
    return start + shift.detach() * spread


def teach_names(table: NameTable, sightings: dict[str, list[Sighting]], box_embeds: ImageCache) -> NameTable:
    """With a row for each name, except a listed one that the towers already see in its targets."""
    names, codes = [], defaultdict(list)
    embeds = cache(lambda tower: table.embed(torch.arange(len(table.names)), tower))  # large, and often not needed
    for name, seen in sightings.items():
        examples = {tower: _examples(tower, seen, box_embeds) for tower in TOWERS}
        listed = table.row(name)
        kind = listed or table.row(name.split()[-1])  # a "harbour crane" starts as a crane, if it looks like one
        fits = kind and examples["backbone"][0].agree_with(table.embed(torch.tensor(kind), "backbone"))
        if listed and fits and listed < table.first_taught:
            continue
        names.append(name)
        for tower, (right, wrong) in examples.items():
            known = table.tensors[f"{tower}.codes"]
            if len(right.bias):
                start = known[_nearest_rows(embeds(tower), right, wrong) + [kind] * bool(fits)].float().mean(0)
                row = _fit(table, tower, start, right, wrong, len(seen))
            else:
                row = known[kind].float() * bool(listed or fits)
            codes[tower].append(row.round().clamp(-127, 127).to(torch.int8))
    return table.with_taught(names, {tower: torch.stack(rows) for tower, rows in codes.items()}) if names else table
