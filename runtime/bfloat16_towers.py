"""The PyTorch pipeline's fast path on a CPU: both towers in bfloat16, as in training, and the rest in float32."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from ..geometry import box_fractions
from ..pipeline_semvlbert import VisualGroundingPipeline
from ..processing.detector import Detector
from ..regions import Regions

ATTENTION = "semvlbert_bfloat16"
QUICK_GELU = 1.702


def _attend(_: nn.Module, query: Tensor, key: Tensor, value: Tensor, *mask: None, scaling: float, **__: Any) -> Any:
    """For a few hundred patches in bfloat16, this takes half of the time of PyTorch's fused attention."""
    return (((query * scaling) @ key.transpose(2, 3)).softmax(-1) @ value).transpose(1, 2), None


AttentionInterface.register(ATTENTION, _attend)


def _speed_up(tower: Any) -> None:
    """Swap in what is equal in bfloat16 and takes fewer passes over memory."""
    tower.encoder.config._attn_implementation = ATTENTION
    for mlp in (layer.mlp for layer in tower.encoder.layers):
        if mlp.config.hidden_act == "gelu_pytorch_tanh":
            mlp.activation_fn = nn.GELU()
        elif mlp.config.hidden_act == "quick_gelu":  # x sigmoid(kx) is silu(kx) / k
            mlp.activation_fn = nn.SiLU(inplace=True)
            mlp.fc1.weight.data, mlp.fc1.bias.data = QUICK_GELU * mlp.fc1.weight, QUICK_GELU * mlp.fc1.bias
            mlp.fc2.weight.data = mlp.fc2.weight / QUICK_GELU
        for linear in (mlp.fc1, mlp.fc2):  # oneDNN rearranges weights at each call, and this order costs it least
            linear.weight.data = linear.weight.bfloat16().T.contiguous().T


class Bfloat16TowersPipeline(VisualGroundingPipeline):
    """It runs copies of the towers, so `model` and `processor` stay in float32 for saving, training and direct use."""

    precision = "bfloat16"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        backbone = self.model.region_encoder.backbone
        cast = {id(x): nn.Parameter(x.detach().bfloat16(), requires_grad=False) for x in backbone.parameters()}
        self._backbone = copy.deepcopy(backbone, cast)  # with no float32 copy on the way
        _speed_up(self._backbone.model)
        self._detector: tuple[Detector, Detector] | None = None  # the processor's, and ours

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_detector": None}  # an unpickled one would reload, and miss `_speed_up`

    def run_detector(self, pixel_values: Tensor) -> dict[str, Tensor]:
        if not (detector := self.processor.detector).lower_precision:
            return super().run_detector(pixel_values)
        if self._detector is None or self._detector[0] is not detector:
            own = copy.copy(detector)  # a copy loads its own weights
            _speed_up(own.model.vision_model)
            self._detector = detector, own
        return self._detector[1].run(pixel_values, "cpu", torch.bfloat16)

    def run_encoder(self, inputs: dict[str, Tensor]) -> Regions:
        maps = self._backbone(inputs["pixel_values"])
        boxes = box_fractions(inputs["boxes"], inputs["image_sizes"])
        embeds = self._backbone.embed_boxes(maps, inputs["pixel_sizes"] / self._backbone.stride, boxes)
        return self.model.encode_regions(**inputs, feature_maps=maps.float(), box_embeds=embeds)
