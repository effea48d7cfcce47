"""The before and after that ends a fine-tuning run."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from ..modeling_semvlbert import SemanticVLBertForGrounding
from .data.cache import Caches
from .data.candidates import attach_detections, backbone_caches
from .data.collator import GroundingCollator
from .data.records import GOOD_MATCH, Example, Phrase, Picture, Pool, View
from .data.replay import any_name, listing, without_target
from .metric import Answer, best_answers, to_answers
from .synthetic.screens import Screen

MOST_PICTURES, MOST_PHRASES = 100, 300
SYNTHETIC_PHRASES = 48  # of each kind
BATCH_SIZE = 16


class Figure(NamedTuple):
    share: float
    phrases: int


def _example(picture: Picture, pool: Pool, phrase: Phrase) -> Example:
    return Example(View(picture, pool.candidates, entry=pool.entry, rows=pool.rows), phrase)


def _passes(answer: Answer) -> bool:
    return answer.correct and (answer.score >= GOOD_MATCH or not answer.targets)


class Comparison:
    """Asks the model the same things whenever it is measured, with its processor as it then is."""

    def __init__(
        self,
        model: SemanticVLBertForGrounding,
        caches: Caches,
        pictures: Sequence[Picture],
        title: str,
        screens: Sequence[Screen],
    ) -> None:
        self.model, self.caches, self.title, self.screens = model, caches, title, screens
        self.pictures = random.Random(0).sample(pictures, min(len(pictures), MOST_PICTURES))
        self.before = self.measure()

    def _questions(self, pictures: list[Picture]) -> Iterator[tuple[str, list[Example]]]:
        rng, views = random.Random(0), {}
        for picture in pictures:
            pool = Pool(picture.given) if picture.given else picture.detected[0]
            views[picture] = View(picture, pool.candidates, entry=pool.entry)
        rows = [Example(views[picture], phrase) for picture in pictures for phrase in picture.phrases][:MOST_PHRASES]
        yield f"{self.title} rows, found", [row for row in rows if row.phrase.target]
        yield f"{self.title} rows with no target, rejected", [row for row in rows if not row.phrase.target]
        names = [Phrase(f"the {any_name(rng)}", None) for _ in range(SYNTHETIC_PHRASES)]
        some = list(views.values())[: SYNTHETIC_PHRASES // 4]
        yield (
            "Random names on your pictures, rejected",
            [Example(some[index * len(some) // len(names)], name) for index, name in enumerate(names)],
        )
        cut = ((x.view.picture, without_target(x.view.picture, x.phrase), x.phrase) for x in rows[:SYNTHETIC_PHRASES])
        yield (
            "Your names without their boxes, rejected",
            [_example(picture, pool, Phrase(phrase.text, None)) for picture, pool, phrase in cut if pool],
        )
        commands = []
        for screen in self.screens[: SYNTHETIC_PHRASES // 8]:
            tiles, phrases = listing(screen, 8, rng)
            view = View(screen.picture, tiles)
            commands += [Example(view, phrase) for phrase in phrases]
        yield "Synthetic screen commands, right", commands

    @torch.no_grad()
    def _answers(self, collator: GroundingCollator, examples: list[Example]) -> Iterator[Answer]:
        device, dtype = self.caches.device, self.caches.dtype
        yield from (Answer((0, 0, 0, 0), 0.0, x.phrase.targets) for x in examples if not x.view.candidates.labels)
        examples = [example for example in examples if example.view.candidates.labels]
        for start in range(0, len(examples), BATCH_SIZE):
            some = examples[start : start + BATCH_SIZE]
            with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
                outputs = self.model(**{key: value.to(device) for key, value in collator(some).items()})
            yield from to_answers(best_answers(outputs).cpu().numpy(), some)

    def measure(self) -> dict[str, Figure]:
        model, caches = self.model.to(self.caches.device).eval(), self.caches  # type: ignore[arg-type]
        pictures = [replace(picture, detected=[]) for picture in self.pictures]
        if undetected := [picture for picture in pictures if picture.given is None]:
            attach_detections(undetected, caches.detections())
        seen = [*(picture for picture in pictures if picture.image), *(screen.picture for screen in self.screens)]
        cached = backbone_caches(caches, model.region_encoder.backbone, seen)
        collator, figures = GroundingCollator(caches.processor, model.config, cached, caches.dtype), {}
        for name, examples in self._questions(pictures):
            if examples:
                figures[name] = Figure(
                    sum(map(_passes, self._answers(collator, examples))) / len(examples), len(examples)
                )
        return figures

    def finish(self) -> dict[str, dict[str, float]]:
        """Each figure `before` and `after`, with its number of `phrases`."""
        return {
            name: {"before": self.before[name].share, "after": after.share, "phrases": after.phrases}
            for name, after in self.measure().items()
            if name in self.before
        }


def describe_comparison(figures: dict[str, dict[str, float]]) -> str:
    width = max(map(len, figures))
    lines = [f"{name:{width}}  {x['before']:6.0%}  {x['after']:5.0%}  {x['phrases']:7}" for name, x in figures.items()]
    return "\n".join([f"{'':{width}}  Before  After  Phrases", *lines])
