"""Candidate boxes from any `AutoModelForObjectDetection` checkpoint."""

import itertools
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import nms
from transformers import AutoConfig, AutoImageProcessor, AutoModelForObjectDetection
from transformers.utils import logging

from .images import LoadedImage, resize

_LOADING = threading.RLock()


class Detections(NamedTuple):
    boxes: np.ndarray  # (N, 4), xyxy pixels, most confident first
    labels: list[str]
    class_logits: Tensor  # (N, classes), of the query behind each box


@torch.no_grad()
def _fold_batch_norms(model: nn.Module) -> None:
    """Merge each frozen batch norm of a timm backbone into the convolution before it."""
    for parent in [x for x in model.modules() if type(x).__module__.startswith("timm") or isinstance(x, nn.Sequential)]:
        for (_, conv), (name, norm) in itertools.pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and conv.bias is None and type(norm).__name__.endswith("FrozenBatchNorm2d"):
                state = norm.state_dict()
                scale = state["weight"] * (state["running_var"] + 1e-5).rsqrt()
                conv.weight.mul_(scale[:, None, None, None])
                conv.bias = nn.Parameter(state["bias"] - state["running_mean"] * scale, requires_grad=False)
                setattr(parent, name, nn.Identity())


def _make_room(classes: list[int], most: int) -> list[int]:
    """Which `most` boxes stay, of some ordered by confidence. Each class's best does, or a crowd would push it out."""
    return sorted(sorted(range(len(classes)), key=lambda index: classes[index] in classes[:index])[:most])


class Detector:
    """Loads its checkpoint on first use, and drops it when copied or pickled."""

    def __init__(self, source: str, **options: Any) -> None:
        self.source, self.options = source, {"trust_remote_code": False, **options}
        self._loaded: dict[Any, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_loaded": {}}

    def _load(self, auto_class: Any, prepare: Callable[[Any], Any] = lambda x: x) -> Any:
        with _LOADING:
            if auto_class not in self._loaded:
                verbosity = logging.get_verbosity()
                logging.set_verbosity_error()  # DETR reports four harmless batch norm counters
                try:
                    self._loaded[auto_class] = prepare(auto_class.from_pretrained(self.source, **self.options))
                except OSError as error:
                    raise OSError(
                        f"Cannot load the detector {self.source}. Download it, or pass boxes. {error}"
                    ) from error
                finally:
                    logging.set_verbosity(verbosity)
            return self._loaded[auto_class]

    @property
    def config(self) -> Any:
        return self._load(AutoConfig)

    @property
    def image_processor(self) -> Any:
        return self._load(AutoImageProcessor)

    @property
    def model(self) -> Any:
        def prepare(model: Any) -> Any:
            _fold_batch_norms(model)
            return model.eval().requires_grad_(False)

        return self._load(AutoModelForObjectDetection, prepare)

    def unload(self) -> None:
        self._loaded.pop(AutoModelForObjectDetection, None)

    def pixel_values(self, image: LoadedImage, longest_edge: int | None) -> Tensor:
        """(1, 3, H, W). A detector with a fixed input size, or no `longest_edge`, resizes in its own way."""
        if longest_edge and self.image_processor.size.get("shortest_edge"):
            pixels, options = resize(image, longest_edge, None, 1, 32), {"do_resize": False, "do_pad": False}
        else:
            pixels, options = image.pixels, {}
        return self.image_processor(images=pixels, return_tensors="pt", **options)["pixel_values"]

    @torch.no_grad()
    def run(
        self, pixel_values: Tensor, device: Any = "cpu", dtype: torch.dtype = torch.float32
    ) -> tuple[Tensor, Tensor]:
        """The network alone: class logits (1, queries, classes) and cxcywh boxes (1, queries, 4) in 0..1."""
        with _LOADING:
            model = self.model
            if model.device != torch.empty(0, device=device).device or model.dtype != dtype:
                model.to(device, dtype)
        outputs = model(pixel_values=pixel_values.to(device, dtype))
        return outputs.logits.float().cpu(), outputs.pred_boxes.float().cpu()

    def select(
        self, logits: Tensor, boxes: Tensor, size: tuple[int, int], threshold: float, nms_iou: float, most: int
    ) -> Detections:
        """The confident, distinct boxes among `run`'s outputs, in pixels of an image of `size`."""
        outputs = SimpleNamespace(logits=logits, pred_boxes=boxes)
        (found,) = self.image_processor.post_process_object_detection(outputs, threshold, [(1, 1)])
        corners = found["boxes"].clamp(0, 1)
        kept = nms(corners, found["scores"], nms_iou)
        kept = kept[(corners[kept, 2:] > corners[kept, :2]).all(1)]
        kept = kept[_make_room(found["labels"][kept].tolist(), most)]
        queries = torch.cdist((found["boxes"][kept, :2] + found["boxes"][kept, 2:]) / 2, boxes[0, :, :2], p=1).argmin(1)
        labels = [self.config.id2label[index] for index in found["labels"][kept].tolist()]
        return Detections(corners[kept].double().numpy() * (*size, *size), labels, logits[0, queries])
