"""The training mix: which examples an epoch has. It depends on the seed and the epoch alone, so runs can resume."""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from .arguments import MixArguments
from .augmentation import as_spoken, can_flip
from .object_phrases import AbsentPhrases, object_phrase
from .pictures import Candidates, Example, Phrase, Picture, View, has_positive, without_labels
from .screen_commands import KINDS, Commands
from .screens import Screen
from .titles import Titles

Group = list[Example]  # examples that share a view
COMMANDS_PER_TITLING = 16
# One photograph in this many also gets titles for labels, so that titles are not taken for a sign of a screen.
TITLED_PHOTOGRAPHS = 8


def _with_missed_targets(picture: Picture) -> Candidates:
    """The detector's boxes and the targets it missed. Labels go too, or the unlabelled box would be the answer."""
    assert picture.detected is not None
    boxes = picture.detected.boxes
    for phrase in picture.phrases:
        if phrase.target and not has_positive(boxes, phrase.target):
            boxes = np.concatenate([boxes, [phrase.target]])
    return picture.detected if boxes is picture.detected.boxes else Candidates(boxes, [""] * len(boxes))


class TrainingMix:
    """A data set whose examples are drawn afresh each epoch, always in the same number."""

    def __init__(
        self, pictures: Sequence[Picture], screens: Sequence[Screen], boxes: str, args: MixArguments, tokenizer: Any
    ) -> None:
        self.pictures, self.screens, self.boxes, self.args, self.tokenizer = pictures, screens, boxes, args, tokenizer
        self.titles = Titles(tokenizer.get_vocab(), "train") if screens or args.negative_phrases else None
        self.absent = AbsentPhrases(pictures, self.titles.things) if self.titles and args.negative_phrases else None
        self._length = (
            sum(sum(self._counts(index)) for index in range(len(pictures))) + len(screens) * args.screen_commands
        )

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, example: Example) -> Example:
        return example  # the sampler draws whole examples, so that loader workers need no epoch

    def __getstate__(self) -> dict[str, Any]:
        return {"_length": self._length}  # all that a loader worker needs

    def _counts(self, index: int) -> tuple[int, int, int, int]:
        """How many real, object, negative and title phrases a picture gives in an epoch."""
        picture, args = self.pictures[index], self.args
        real = len(picture.phrases)
        if picture.image is None:
            return max(1, round(real * args.layout_share)), 0, 0, 0
        if not (picture.coco and picture.given):
            return real, 0, 0, 0
        titled = args.phrases_per_view if self.screens and index % TITLED_PHOTOGRAPHS == 0 else 0
        return real, round(real * args.object_phrases), round(real * args.negative_phrases), titled

    def _candidates(self, picture: Picture, rng: random.Random) -> Candidates:
        given, detected = picture.given, picture.detected
        if given is None:
            return _with_missed_targets(picture)
        if detected and (self.boxes == "detected" or rng.random() < self.args.detected_share):
            if self.args.add_gt_boxes:
                return Candidates(np.concatenate([detected.boxes, given.boxes]), detected.labels + given.labels)
            return detected
        keep_labels = not picture.coco or picture.image is None or rng.random() < self.args.label_share
        return given if keep_labels else without_labels(given)

    def _picture_groups(self, index: int, rng: random.Random, length: Any) -> Iterator[Group]:
        picture, (real, objects, negatives, titled) = self.pictures[index], self._counts(index)
        phrases = rng.sample(picture.phrases, real) + [object_phrase(picture, rng) for _ in range(objects)]
        if self.absent and picture.given:
            phrases += [self.absent.draw(set(picture.given.labels), rng) for _ in range(negatives)]
        phrases = [
            x._replace(text=as_spoken(x.text, rng)) if rng.random() < self.args.spoken_share else x for x in phrases
        ]
        for some in self._by_length(phrases, rng, length):
            flip = picture.coco and rng.random() < self.args.flip_share and all(can_flip(x.text) for x in some)
            view = View(picture, self._candidates(picture, rng), flip)
            yield [Example(view, phrase) for phrase in some]
        if titled and picture.given:
            screen = Screen(picture, 0, [], [])
            yield from self._command_groups(screen, titled, {"title": 3, "part": 2, "absent": 1}, rng, length)

    def _command_groups(
        self, screen: Screen, count: int, kinds: dict[str, int], rng: random.Random, length: Any
    ) -> Iterator[Group]:
        assert self.titles and screen.picture.given
        boxes = screen.picture.given.boxes
        for done in range(0, count, COMMANDS_PER_TITLING):
            untitled = screen.columns and rng.random() < 0.1
            labels = [""] * len(boxes) if untitled else self.titles.titles(len(boxes), rng)
            commands, view = Commands(screen, labels, self.titles, rng), View(screen.picture, Candidates(boxes, labels))
            phrases = [commands.draw(kinds) for _ in range(min(COMMANDS_PER_TITLING, count - done))]
            if self.absent and screen.columns:
                phrases[0] = self.absent.draw(set().union(*screen.contents), rng)
            yield from ([Example(view, x) for x in some] for some in self._by_length(phrases, rng, length))

    def _by_length(self, phrases: list[Phrase], rng: random.Random, length: Any) -> list[list[Phrase]]:
        phrases, size = sorted(phrases, key=lambda x: length(x.text) + rng.random()), self.args.phrases_per_view
        return [phrases[start : start + size] for start in range(0, len(phrases), size)]

    def groups(self, rng: random.Random) -> list[tuple[int, Group]]:
        """An epoch's examples in groups, each with the number of word pieces in its longest phrase."""
        pieces = cache(lambda word: len(self.tokenizer.tokenize(word)))

        def length(text: str) -> int:
            return sum(map(pieces, text.split()))

        groups = [group for index in range(len(self.pictures)) for group in self._picture_groups(index, rng, length)]
        for screen in self.screens:
            groups += self._command_groups(screen, self.args.screen_commands, KINDS, rng, length)
        return [(length(group[-1].phrase.text), group) for group in groups]
