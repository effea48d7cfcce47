"""What every detector has: lazy loading, and three steps from an image to candidate boxes."""

import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig, PreTrainedConfig
from transformers.utils import logging

from .images import LoadedImage
from .name_table import NameTable

_LOADING = threading.RLock()


class DetectorSettings(NamedTuple):
    """The processor's settings of the same names."""

    detector_size: int | None
    num_patches: int | None
    detector_threshold: float
    detector_nms_iou: float
    max_detections: int | None


class Detections(NamedTuple):
    boxes: np.ndarray  # (N, 4), xyxy pixels, most confident first
    labels: list[str]
    class_logits: Tensor | None = None  # (N, classes), of the query behind each box
    embeds: Tensor | None = None  # (N, D + 3): a unit text-aligned embedding, its scale and shift, and its best logit


class Detector:
    """Loads its checkpoint on first use, and drops it when copied or pickled.

    A subclass gives `load_model`, `pixel_values`, `select` and `cache_key`.
    """

    lower_precision = False  # whether its boxes stay good when the network runs in fewer bits than float32

    def __init__(self, source: str, names: NameTable | None = None, **options: Any) -> None:
        self.source, self.names, self.options = source, names, {"trust_remote_code": False, **options}
        self._loaded: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_loaded": {}}

    def _load[T](self, part: str, load: Callable[[], T]) -> T:
        with _LOADING:
            if part not in self._loaded:
                verbosity = logging.get_verbosity()
                logging.set_verbosity_error()  # DETR reports four harmless batch norm counters
                try:
                    self._loaded[part] = load()
                except OSError as error:
                    raise OSError(
                        f"Cannot load the detector {self.source}. Download it, or pass boxes. {error}"
                    ) from error
                finally:
                    logging.set_verbosity(verbosity)
            return self._loaded[part]

    @property
    def config(self) -> PreTrainedConfig:
        return self._load("config", lambda: AutoConfig.from_pretrained(self.source, **self.options))

    @property
    def model(self) -> nn.Module:
        return self._load("model", lambda: self.load_model().eval().requires_grad_(False))

    def load_model(self) -> nn.Module:
        """A network from `pixel_values` to named tensors, among them `logits` or `class_embeds`, and `pred_boxes`."""
        raise NotImplementedError

    def pixel_values(self, image: LoadedImage, settings: DetectorSettings) -> Tensor:
        """(1, 3, H, W)."""
        raise NotImplementedError

    @torch.no_grad()
    def run(self, pixel_values: Tensor, device: Any = "cpu", dtype: torch.dtype = torch.float32) -> dict[str, Tensor]:
        """The network alone. Its outputs come back on the CPU, in float32."""
        with _LOADING:
            model, weight = self.model, next(self.model.parameters())
            if weight.device != torch.empty(0, device=device).device or weight.dtype != dtype:
                model.to(device, dtype)
        return {name: value.float().cpu() for name, value in model(pixel_values.to(device, dtype)).items()}

    def select(self, outputs: dict[str, Tensor], size: tuple[int, int], settings: DetectorSettings) -> Detections:
        """The confident, distinct boxes among `run`'s outputs, in pixels of an image of `size`."""
        raise NotImplementedError

    def cache_key(self, settings: DetectorSettings) -> list[Any]:
        """Whatever decides the detections, besides the image and the weights."""
        raise NotImplementedError
