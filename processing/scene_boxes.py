"""An image's candidate boxes, with what the processor works out from them once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from .label_features import LabelIndex


def reading_order(boxes: np.ndarray) -> np.ndarray:
    """Each of the (N, 4) xyxy boxes' place, from 0, by rows from the top and then from the left."""
    rows, row, first = np.zeros(len(boxes), int), -1, None
    for index in np.lexsort((boxes[:, 0], boxes[:, 1])):
        top, bottom = boxes[index, 1::2]
        if first is None or min(bottom, first[1]) - top <= 0.55 * min(bottom - top, first[1] - first[0]):
            row, first = row + 1, (top, bottom)
        rows[index] = row
    return np.lexsort((boxes[:, 3], boxes[:, 1], boxes[:, 0] + boxes[:, 2], rows)).argsort()


@dataclass(eq=False)
class SceneBoxes:
    boxes: np.ndarray  # (N, 4), xyxy pixels
    labels: list[str]
    size: tuple[int, int]  # the image's width and height
    detector_embeds: Tensor | None = None  # (N, E + 3), from an open-vocabulary detector

    @property
    def titles(self) -> list[str]:
        """The labels that the model reads. An open-vocabulary detector's are guesses, and its embeddings say more."""
        return self.labels if self.detector_embeds is None else [""] * len(self.labels)

    @property
    def described(self) -> bool:
        """Whether every box has a title or the detector's embedding, beside its pixels."""
        return self.detector_embeds is not None or all(self.labels)

    @cached_property
    def label_index(self) -> LabelIndex | None:
        return LabelIndex(self.labels, reading_order(self.boxes)) if self.detector_embeds is None else None
