"""Synthetic phrases from a photograph's object annotations, and phrases that name nothing in it."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from .pictures import Phrase, Picture, box_area
from .titles import ORDINALS

OTHER_NAMES = {
    "cup": ["mug", "coffee cup", "drink"],
    "tv": ["television", "monitor"],
    "couch": ["sofa"],
    "cell phone": ["phone", "mobile phone"],
    "motorcycle": ["motorbike"],
    "airplane": ["plane", "aircraft"],
    "bicycle": ["bike"],
    "refrigerator": ["fridge"],
    "dining table": ["table"],
    "potted plant": ["plant"],
    "sports ball": ["ball"],
    "donut": ["doughnut"],
    "handbag": ["purse"],
    "suitcase": ["luggage"],
    "remote": ["remote control"],
    "cat": ["kitten"],
    "dog": ["puppy"],
    "laptop": ["computer"],
}
# Axis, direction and wordings, for the extreme object of a class and for one object beside another.
_EXTREMES = [
    (0, -1, ["{} on the left", "left {}", "leftmost {}"]),
    (0, 1, ["{} on the right", "right {}", "rightmost {}"]),
    (1, -1, ["{} at the top", "top {}", "highest {}"]),
    (1, 1, ["{} at the bottom", "bottom {}", "lowest {}"]),
    (2, -1, ["smallest {}"]),
    (2, 1, ["biggest {}", "largest {}"]),
]
_RELATIONS = [
    (0, -1, ["left of", "to the left of"]),
    (0, 1, ["right of", "to the right of"]),
    (1, -1, ["above"]),
    (1, 1, ["below", "under"]),
]
MARGIN = 0.06  # of the image: closer than this, people would disagree about the order


def say_class(name: str, rng: random.Random) -> str:
    return rng.choice([name, name, *OTHER_NAMES.get(name, [])])


def object_phrase(picture: Picture, rng: random.Random) -> Phrase:
    """ "the dog", "the second cup from the left" or "the cup left of the bowl", with its box."""
    assert picture.given is not None
    boxes, labels = picture.given
    sides = np.sqrt(box_area(boxes).clip(min=1) / np.prod(picture.size))
    places = np.column_stack([(boxes[:, :2] + boxes[:, 2:]) / 2 / picture.size, sides])
    totals = Counter(labels)
    (index,) = rng.choices(
        range(len(boxes)), [min(s, 0.3) ** 1.5 / totals[x] for s, x in zip(sides, labels, strict=True)]
    )
    kin = np.array([i for i, label in enumerate(labels) if label == labels[index] and sides[i] > sides[index] / 3])
    name, wordings = say_class(labels[index], rng), []
    ahead = places[kin[kin != index]] - places[index]
    for axis, sign, templates in _EXTREMES:
        clear = (
            (sign * ahead[:, axis] < -MARGIN).all()
            if len(ahead)
            else axis == 0 and sign * (places[index, 0] - 0.5) > 0.1
        )
        if clear:
            wordings.append(rng.choice(templates).format(name))
        rank = int((sign * ahead[:, axis] > 0).sum())
        if axis == 0 and 0 < rank < min(5, len(ahead)) and (abs(ahead[:, 0]) > MARGIN).all():
            wordings += [f"{ORDINALS[rank]} {name} from the {'left' if sign < 0 else 'right'}"] * 2
    anchors = [i for i, label in enumerate(labels) if totals[label] == 1 and label != labels[index] and sides[i] > 0.08]
    for anchor in rng.sample(anchors, min(2, len(anchors))):
        shifts = places[kin, :2] - places[anchor, :2]
        for axis, sign, words in _RELATIONS:
            on_side = sign * shifts[:, axis] > np.maximum(MARGIN, abs(shifts[:, 1 - axis]) * 0.7)
            if kin[on_side].tolist() == [index] and (sign * shifts[:, axis] > 0).sum() == 1:
                wordings.append(f"{name} {rng.choice(words)} the {say_class(labels[anchor], rng)}")
    if not wordings or rng.random() < (0.15 if len(ahead) else 0.5):
        wordings, index = [name], rng.choices(kin.tolist(), (sides[kin] ** 4).tolist())[0]
    return Phrase(rng.choice(["the ", "the ", ""]) + rng.choice(wordings), tuple(boxes[index]), labels[index])


class AbsentPhrases:
    """Borrows phrases about one class of object for pictures that have none of it.

    Only phrases that name their class will do: "the left one" is true of any picture.
    """

    def __init__(self, pictures: Iterable[Picture], unknown_things: Sequence[str] = ()) -> None:
        pictures = list(pictures)
        phrases = [phrase for picture in pictures for phrase in picture.phrases if phrase.category]
        uses: dict[str, Counter[str]] = defaultdict(Counter)
        for phrase in phrases:
            for word in phrase.text.split():
                uses[word][phrase.category] += 1
        leaders = {word: counts.most_common(1)[0] for word, counts in uses.items()}
        self.class_of = {w: name for w, (name, count) in leaders.items() if count >= max(10, 0.93 * uses[w].total())}
        self.phrases = [phrase for phrase in phrases if self.names_its_class(phrase)]
        self.classes = sorted({label for x in pictures if x.coco and x.given for label in x.given.labels})
        self.unknown_things = [thing for thing in unknown_things if not any(word in uses for word in thing.split())]

    def names_its_class(self, phrase: Phrase) -> bool:
        named = f" {phrase.category} " in f" {phrase.text} "
        return named or any(self.class_of.get(word) == phrase.category for word in phrase.text.split())

    def draw(self, present: set[str], rng: random.Random) -> Phrase:
        """A phrase about none of the `present` classes."""
        for _ in range(50):
            choice = rng.random()
            if choice < 0.5 and self.phrases:
                text, _, category = rng.choice(self.phrases)
            elif choice < 0.9 and self.classes:
                category = rng.choice(self.classes)
                template = rng.choice(["{}", "{}", rng.choice(rng.choice(_EXTREMES)[2])])
                text = rng.choice(["the ", "the ", ""]) + template.format(say_class(category, rng))
            else:
                break
            if category not in present:
                return Phrase(text, None, category)
        return Phrase(f"the {rng.choice(self.unknown_things or ['unicorn'])}", None)
