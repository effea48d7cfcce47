"""The kinds of phrase for drawn screens and blank pictures."""

import itertools
import random
from collections.abc import Iterator, Sequence
from functools import cached_property

from ...formats.boxes import Candidates
from ..data.augmentation import in_sentence
from ..data.phrase_source import Draw, PhraseSource
from ..data.records import Phrase, Picture, Thing
from .absent_phrases import without_targets
from .lexicon import look_alikes
from .listing_wordings import aside
from .listings import Listings
from .object_phrases import about, is_narrow, name_phrase
from .screen_commands import KINDS, Commands
from .screen_wordings import TILE_WORDS
from .screens import Screen

COMMANDS_PER_TITLING = 16
TITLE_KINDS = {"title": 3, "part": 2, "absent": 1}
MOSTLY_ABSENT = {"title": 1, "part": 1, "content": 1, "absent": 7}


def _titled(source: PhraseSource, screen: Screen, count: int, kinds: dict[str, int], rng: random.Random) -> Draw:
    titles, untitled = source.material.titles, screen.columns and rng.random() < 0.2
    labels = [""] * len(screen.boxes) if untitled else titles.titles(len(screen.boxes), rng)
    commands = Commands(screen, labels, titles, rng)
    phrases = [commands.draw(kinds) for _ in range(count)]
    return Draw(screen.picture, phrases, Candidates(screen.boxes, labels), as_written=True)


def _by_picture(screen: Screen, screens: Sequence[Screen], rng: random.Random) -> Phrase | None:
    """A name for what a tile shows, or for something like it or from another of the `screens`."""
    shown, choice = [thing for thing in screen.things if thing], rng.random()
    thing, color = rng.choice(shown), ""
    name = thing.name
    if choice < 0.25:
        elsewhere = [other.name for other in rng.choice(screens).things if other]
        name = rng.choice(rng.choice([look_alikes(name), elsewhere]) or [name])
    elif choice < 0.65:  # a colour that is on the screen, though perhaps not on this thing
        color = rng.choice([thing, rng.choice(shown)]).color
    # A tile that only has it in the background counts neither way.
    tiles = zip(screen.things, screen.boxes, screen.contents, strict=True)
    things = [
        own._replace(box=tuple(box)) if own and own.name == name else Thing(name, tuple(box), sure=False)
        for own, box, contents in tiles
        if name in contents
    ]
    phrase = name_phrase(things, name, rng, color)
    if color and rng.random() < 0.2:
        tiles_in_color = [x._replace(name="", box=tuple(y)) for x, y in zip(shown, screen.boxes, strict=True)]
        phrase = name_phrase(tiles_in_color, "", rng, color)._replace(
            text=f"the {color} {rng.choice(TILE_WORDS)}", nouns=()
        )
    return phrase if phrase.target or (not phrase.unsure and is_narrow(phrase)) else None


class ScreenSource(PhraseSource):
    """Its weight is phrases per screen."""

    def __len__(self) -> int:
        return round(self.weight * len(self.material.screens))

    def screens(self, rng: random.Random) -> Iterator[Screen]:
        return itertools.cycle(rng.sample(self.material.screens, len(self.material.screens)))


class LayoutCommands(ScreenSource):
    """Positions, ordinals, rows and columns and neighbours, on tiles with short titles."""

    flag = "screen_commands"

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        for screen in self.screens(rng):
            yield _titled(self, screen, COMMANDS_PER_TITLING, KINDS, rng)
            # Photographs get titles too, so that titles are not taken for a sign of a screen.
            if rng.random() < 0.25 and (photographs := self.material.photographs.all):
                yield _titled(self, Screen(rng.choice(photographs)), 4, TITLE_KINDS, rng)


class ListingCommands(ScreenSource):
    """What people say to titles such as shops and apps write."""

    flag = "listing_commands"

    @cached_property
    def listings(self) -> Listings:
        return Listings(self.material.args.wordnet_dir or None)

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        for screen in self.screens(rng):
            colors = [thing.color if thing else "" for thing in screen.things]
            shown = colors if sum(map(bool, colors)) > len(colors) / 2 and rng.random() < 0.6 else None
            titles, commands = self.listings.draw(len(screen.boxes), screen.columns, COMMANDS_PER_TITLING, rng, shown)
            phrases = [about([Thing("", tuple(screen.boxes[i])) for i in x.tiles], x.text, x.kind) for x in commands]
            yield Draw(screen.picture, phrases, Candidates(screen.boxes, titles), as_written=True)


class TileNames(ScreenSource):
    """What a tile's picture shows, by name and colour, with no title to help."""

    flag = "tile_phrases"

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        if not (screens := [screen for screen in self.material.screens if all(screen.things)]):
            raise ValueError("--tile_phrases needs more --screens, some of which then have pictures.")
        while True:
            screen = rng.choice(screens)
            phrases = [phrase for _ in range(10) if (phrase := _by_picture(screen, self.material.screens, rng))]
            phrases = [x._replace(text=in_sentence(x.text, rng)) if rng.random() < 0.25 else x for x in phrases]
            yield Draw(screen.picture, phrases, screen.picture.given, as_written=True)


class MissingTiles(ScreenSource):
    """Commands that mostly mean no tile. Synonyms teach a model to accept a loose match, and these set its limit."""

    flag = "absent_commands"

    def _beside_titles(self, screen: Screen, rng: random.Random) -> Draw:
        """Names of things, where titles may say what the pictures show."""
        named = rng.choice([0, 0.5, 1])
        words = rng.choices(self.material.titles.words, k=len(screen.boxes))
        titles = [
            " ".join(rng.sample([word, subject], 2)) if rng.random() < named else word
            for word, subject in zip(words, screen.subjects, strict=True)
        ]
        drawn = (_by_picture(screen, self.material.screens, rng) for _ in range(16))
        phrases = [x for x in drawn if x and (not x.target or rng.random() < 0.25)]
        return Draw(screen.picture, phrases, Candidates(screen.boxes, titles), as_written=True)

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        for screen in self.screens(rng):
            yield _titled(self, screen, COMMANDS_PER_TITLING, MOSTLY_ABSENT, rng)
            if all(screen.things):
                yield self._beside_titles(screen, rng)
            asides = [Phrase(aside(word, rng), None) for word in rng.choices(self.material.titles.words, k=3)]
            yield Draw(screen.picture, asides, screen.picture.given, as_written=True)


class BlankPhrases(PhraseSource):
    """Nothing is there, unless a box's title says so."""

    flag = "blank_pictures"

    def __len__(self) -> int:
        return 16 * len(self.material.blanks)

    def _absent(self, blank: Picture, rng: random.Random) -> Draw:
        photographs, phrases = self.material.photographs, []
        for picture in rng.choices(photographs.all, k=8) if photographs.all else []:
            real = [phrase for phrase in picture.phrases if photographs.names_its_class(phrase)]
            phrases.append(rng.choice([*real[:1], name_phrase([], rng.choice(picture.things).name, rng)]))
        phrases += [name_phrase([], rng.choice(self.material.titles.things), rng) for _ in range(12 - len(phrases))]
        return Draw(blank, [without_targets(phrase) for phrase in phrases], blank.given)

    def draws(self, rng: random.Random) -> Iterator[Draw]:
        for blank in self.material.blanks:
            yield self._absent(blank, rng)
            yield _titled(self, Screen(blank), 4, TITLE_KINDS, rng)
