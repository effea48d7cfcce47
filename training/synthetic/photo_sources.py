"""The kinds of phrase for photographs. Most ask a phrase both where it is true and where it is false, so that no
word says by itself whether a thing is there."""

import itertools
import random
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ...formats.boxes import Candidates, box_area
from ..data.phrase_source import Draw, PhraseSource
from ..data.records import Phrase, Picture, has_positive
from .absent_phrases import without_targets
from .lexicon import COLORS, look_alikes
from .object_phrases import Layout, is_narrow, name_phrase, with_extreme

_ONSETS = [*"bdfgjklmnprstvwz", "bl", "gr", "sn", "fl", "kr", "th", "sh"]


def _evened[T](items: Sequence[T], keys: Sequence[object], power: float, rng: random.Random) -> Iterator[T]:
    """Items for ever, with those of a common key drawn less often."""
    if not items:
        raise ValueError("The photographs have nothing to make one of the kinds of synthetic phrase from.")
    counts = Counter(keys)
    weights = list(itertools.accumulate(counts[key] ** -power for key in keys))
    while True:
        yield from rng.choices(items, cum_weights=weights, k=1000)


class RealPhrases(PhraseSource):
    """Every phrase of the data, and a share of those without a photograph."""

    flag = "layout_share"

    def _count(self, picture: Picture) -> int:
        return len(picture.phrases) if picture.image else max(1, round(len(picture.phrases) * self.weight))

    def __len__(self) -> int:
        return sum(map(self._count, self.material.pictures))

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        for picture in self.material.pictures:
            phrases = rng.sample(picture.phrases, self._count(picture))
            if picture.exhaustive:  # "man" says more than its similarity does, so people's nouns are never hidden
                hide = [x.category != "person" and rng.random() < 0.3 for x in phrases]
                phrases = [x._replace(nouns=(x.category,)) if y else x for x, y in zip(phrases, hide, strict=True)]
            yield Draw(picture, phrases)


class ObjectPhrases(PhraseSource):
    """Annotated objects by place and relation."""

    flag, annotated = "object_phrases", True

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        photographs = self.material.photographs
        among = {
            picture: [
                i for i, x in enumerate(picture.things) if x.sure and (x.name in photographs.classes) == self.annotated
            ]
            for picture in photographs.all
        }
        pictures = [picture for picture in among if among[picture]]
        for picture in _evened(pictures, pictures, 0, rng):
            layout = Layout(picture)
            phrases = [layout.phrase(among[picture], rng, self.annotated) for _ in range(3)]
            yield Draw(picture, phrases, detected=not self.annotated)


class ThingPhrases(ObjectPhrases):
    """Model-labelled things by place, relation and owner."""

    flag, annotated = "thing_phrases", False


class ClassNames(PhraseSource):
    """The names of annotated classes."""

    flag, annotated = "class_phrases", True

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        photographs = self.material.photographs
        names = [name for name in photographs.showing if (name in photographs.classes) == self.annotated]
        shown = [(picture, name) for name in names for picture in photographs.showing[name]]
        for picture, name in _evened(shown, [name for _, name in shown], 0.45, rng):
            phrase = name_phrase(picture.things, name, rng, bare=self.annotated)
            yield Draw(picture, [phrase], detected=not self.annotated)
            if is_narrow(phrase) and rng.random() < 0.8 and (other := photographs.without(name, rng)):
                yield Draw(other, [without_targets(phrase)], detected=not self.annotated)


class ThingNames(ClassNames):
    """The names of model-labelled things."""

    flag, annotated = "thing_names", False


class ColorPhrases(PhraseSource):
    """A thing by its model-labelled colour, and the same words where all such things have other colours."""

    flag = "color_phrases"

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        photographs = self.material.photographs
        shown = [
            (x, *both)
            for x in photographs.all
            for both in sorted({(y.name, y.color) for y in x.things if y.sure and y.color})
        ]
        for picture, name, color in _evened(shown, [color for *_, color in shown], 0.6, rng):
            annotated = name in photographs.classes
            phrase = name_phrase(picture.things, name, rng, color, annotated)
            yield Draw(picture, [phrase], detected=not annotated)
            if other := photographs.in_other_colors(name, color, rng):
                yield Draw(other, [without_targets(phrase)], detected=not annotated)


class AbsentPhrases(PhraseSource):
    """Real phrases, asked of a photograph that lacks their class, or their colour in that class."""

    flag = "negative_phrases"

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        photographs = self.material.photographs
        phrases = [x for picture in photographs.all for x in picture.phrases if photographs.names_its_class(x)]
        failures = 0
        for phrase in _evened(phrases, [phrase.category for phrase in phrases], 0.4, rng):
            colors = [word for word in phrase.text.split()[:4] if word in COLORS]
            other = photographs.in_other_colors(phrase.category, colors[0], rng) if len(colors) == 1 else None
            if other := other if other and rng.random() < 0.6 else photographs.without(phrase.category, rng):
                failures = 0
                yield Draw(other, [without_targets(phrase)])
            elif (failures := failures + 1) > 1000:
                raise ValueError("--negative_phrases needs photographs that lack some of the classes.")


class UnknownWords(PhraseSource):
    """Made-up nouns, which name nothing. Without them a word that the name table lacks is taken for any thing."""

    flag = "unknown_phrases"

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        pictures = [*self.material.photographs.all, *(screen.picture for screen in self.material.screens)]
        while True:
            syllables = (rng.choice(_ONSETS) + rng.choice("aeiou") for _ in range(rng.choice([2, 2, 3])))
            word = "".join(syllables) + rng.choice("bgkmpvxz")
            phrase = name_phrase([], word, rng)._replace(nouns=())
            yield Draw(
                rng.choice(pictures),
                [phrase._replace(text=f"the {with_extreme(word, rng)}") if rng.random() < 0.2 else phrase],
            )


class FewBoxes(PhraseSource):
    """A few of a photograph's things as given boxes. With all of them, the best box is nearly always the one meant."""

    flag = "few_box_phrases"

    def _phrases(self, picture: Picture, boxes: np.ndarray, kept: list[str], rng: random.Random) -> Iterator[Phrase]:
        photographs = self.material.photographs
        real = [phrase for phrase in picture.phrases if has_positive(boxes, phrase.target)]
        yield from rng.sample(real, min(1, len(real)))
        elsewhere = [thing.name for thing in rng.choice(photographs.labelled or photographs.all).things]
        absent = [name for name in elsewhere if photographs.lacks(picture, name)]
        absent += [name for name in look_alikes(rng.choice(kept)) if photographs.lacks(picture, name)]
        others = sorted(photographs.names[picture] - set(kept))  # in the picture, and in none of these boxes
        for names in (kept, kept, absent, absent, others):
            for name in rng.sample(names, min(1, len(names))):
                phrase = name_phrase(picture.things, name, rng, bare=name in photographs.classes)
                yield from [phrase] * (names is not absent or is_narrow(phrase))

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        photographs = self.material.photographs
        while True:
            picture = rng.choice(rng.choice([photographs.all, photographs.labelled or photographs.all]))
            things = [thing for thing in picture.things if thing.sure]
            totals = Counter(thing.name for thing in things)
            weights = [(box_area(np.array(x.box)) + 1) ** 0.4 / totals[x.name] for x in things]
            kept = list(dict.fromkeys(rng.choices(things, weights, k=rng.choice([1, 1, 2, 3, 6]))))
            boxes, names = np.array([thing.box for thing in kept]), [thing.name for thing in kept]
            labels = names if rng.random() < self.material.args.label_share else [""] * len(kept)
            yield Draw(picture, list(self._phrases(picture, boxes, names, rng)), Candidates(boxes, labels))
