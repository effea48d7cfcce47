"""What training reads: pictures with their phrases, and the examples drawn from them. Boxes are xyxy pixels."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..losses import POSITIVE_IOU

Box = tuple[float, float, float, float]


class Phrase(NamedTuple):
    text: str
    target: Box | None  # None when the phrase names nothing in the picture
    category: str = ""


class Candidates(NamedTuple):
    boxes: np.ndarray  # (N, 4)
    labels: list[str]


@dataclass(eq=False)
class Picture:
    key: str  # the same for the same photograph in any data set
    image: str | None  # None for boxes without a photograph
    size: tuple[int, int]  # the width and height that the boxes refer to
    given: Candidates | None
    phrases: list[Phrase] = field(default_factory=list)
    detected: Candidates | None = None
    # A COCO photograph: it can be mirrored, and `given` lists every object by its class, which a user would not know.
    coco: bool = False


Splits = dict[str, list[Picture]]


@dataclass(eq=False)
class View:
    """A picture as the model sees it. The examples of a batch that share a view share its region encoding."""

    picture: Picture
    candidates: Candidates
    flipped: bool = False


class Example(NamedTuple):
    view: View
    phrase: Phrase


def without_labels(candidates: Candidates) -> Candidates:
    return Candidates(candidates.boxes, [""] * len(candidates.labels))


def check_aspect(name: str, size: tuple[int, int], annotated: tuple[int, int]) -> None:
    """Boxes can follow a resized image, but not a cropped, padded or rotated one."""
    across, down = size[0] / annotated[0], size[1] / annotated[1]
    if abs(across - down) > 2 / min(annotated) + 0.02 * across:
        raise ValueError(
            f"{name} is {size[0]} x {size[1]}, and was annotated at {annotated[0]} x {annotated[1]}. "
            "Its aspect ratio changed, so its boxes may not fit. Use the original image."
        )


def xywh_to_xyxy(box: Any) -> Box:
    x, y, width, height = box
    return (x, y, x + width, y + height)


def box_iou(first: Any, second: Any) -> np.ndarray:
    """IoU of broadcastable (..., 4) xyxy boxes, pair by pair; 0 for two empty boxes."""
    first, second = np.asarray(first, float), np.asarray(second, float)
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(min=0).prod(-1)
    return shared / (box_area(first) + box_area(second) - shared).clip(min=1e-12)


def has_positive(boxes: np.ndarray, target: Any) -> bool:
    """Whether the loss would count any of the (N, 4) boxes as the target."""
    return bool((box_iou(boxes, target) > POSITIVE_IOU).any())


def box_area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1)
