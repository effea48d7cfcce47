"""The PyTorch pipeline's fast path on a CPU: both towers in bfloat16, as in training, and the rest in float32."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from ..geometry import box_fractions
from ..pipeline_semvlbert import VisualGroundingPipeline
from ..processing.detector import Detector
from ..regions import Regions
from .byte_patches import BytePatches

QUICK_GELU = 1.702
USUAL_TOKENS = 240  # a hint for the order of the weights


class PackedLinear(nn.Module):
    """Weights in bfloat16 and in oneDNN's own order, to which `nn.Linear` would rearrange them at each call.

    `activation` is oneDNN's name for one that is applied in the same pass.
    """

    def __init__(self, weight: Tensor, bias: Tensor, activation: str = "none") -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(weight.bfloat16(), USUAL_TOKENS)
        self.bias, self.activation = bias.bfloat16(), activation

    def forward(self, values: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(
            values.bfloat16(), self.packed, self.bias, self.activation, [], "tanh"
        )


class Bfloat16Layer(nn.Module):
    """A pre-norm layer of either tower. Its norms and sums are in the precision of `layer` and the input."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, up, down = layer.self_attn, layer.mlp.fc1, layer.mlp.fc2
        self.heads, self.first_norm, self.second_norm = attention.num_heads, layer.layer_norm1, layer.layer_norm2
        parts = attention.q_proj, attention.k_proj, attention.v_proj
        self.qkv = PackedLinear(torch.cat([x.weight.bfloat16() for x in parts]), torch.cat([x.bias for x in parts]))
        self.out = PackedLinear(attention.out_proj.weight, attention.out_proj.bias)
        if layer.mlp.config.hidden_act == "quick_gelu":  # x sigmoid(kx) is swish(kx) / k
            self.up = PackedLinear(QUICK_GELU * up.weight, QUICK_GELU * up.bias, "swish")
            self.down = PackedLinear(down.weight / QUICK_GELU, down.bias)
        else:
            self.up, self.down = PackedLinear(up.weight, up.bias, "gelu"), PackedLinear(down.weight, down.bias)

    def forward(self, states: Tensor, *_: Any, **__: Any) -> Tensor:
        states = states.contiguous()  # a convolution's order would slow every later sum
        query, key, value = self.qkv(self.first_norm(states)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # For a few hundred patches, this takes half of the time of PyTorch's fused attention.
        attended = (query * query.shape[-1] ** -0.5 @ key.transpose(2, 3)).softmax(-1) @ value
        states = states + self.out(attended.transpose(1, 2).flatten(2))
        return states + self.down(self.up(self.second_norm(states)))


def _pack_layers(tower: Any) -> None:
    if tower.encoder.config.hidden_act in ("quick_gelu", "gelu_pytorch_tanh"):
        tower.encoder.layers = nn.ModuleList(map(Bfloat16Layer, tower.encoder.layers))


class Bfloat16TowersPipeline(VisualGroundingPipeline):
    """It runs copies of the towers, so `model` and `processor` stay in float32 for saving, training and direct use."""

    precision = "bfloat16"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._prepare()

    def _prepare(self) -> None:
        backbone = self.model.region_encoder.backbone
        views = {id(x): nn.Parameter(x.detach(), requires_grad=False) for x in backbone.parameters()}
        self._backbone = copy.deepcopy(backbone, views)  # with no float32 copy on the way
        _pack_layers(self._backbone.model)
        self._backbone.bfloat16()
        self._detector: tuple[Detector, Detector] | None = None  # the processor's, and ours

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_backbone": None, "_detector": None}  # packed weights cannot be pickled

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._prepare()

    def run_detector(self, pixel_values: Tensor) -> dict[str, Tensor]:
        """Only the tower's products are in bfloat16. With its sums and heads too, logits err four times as far."""
        if not (detector := self.processor.detector).lower_precision:
            return super().run_detector(pixel_values)
        if self._detector is None or self._detector[0] is not detector:
            own = copy.copy(detector)  # a copy loads its own weights
            tower: Any = own.model.vision_model
            _pack_layers(tower)
            patches = BytePatches(tower.embeddings.patch_embedding, OPENAI_CLIP_MEAN, OPENAI_CLIP_STD, PackedLinear)
            tower.embeddings.patch_embedding = patches
            self._detector = detector, own
        return self._detector[1].run(pixel_values)

    def run_encoder(self, inputs: dict[str, Tensor]) -> Regions:
        maps = self._backbone(inputs["pixel_values"])
        boxes = box_fractions(inputs["boxes"], inputs["image_sizes"])
        embeds = self._backbone.embed_boxes(maps, inputs["pixel_sizes"] / self._backbone.stride, boxes)
        return self.model.encode_regions(**inputs, feature_maps=maps.float(), box_embeds=embeds)
