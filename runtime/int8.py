"""Int8 stand-ins for the largest layers. They are ONNX Runtime's own operators, and only an export can run them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch import Tensor, nn
from torch.onnx import ops

from .byte_patches import MIDDLE, BytePatches

CONTRIB = "com.microsoft"
ACTIVATIONS = {"gelu_pytorch_tanh": "FastGelu", "quick_gelu": "QuickGelu"}
GELU_FLOOR, GELU_ZERO = 0.171, 16  # no GELU goes below minus the first, so few of the 256 steps need be negative


def _operator(name: str, inputs: list[Any], shape: Any, dtype: torch.dtype = torch.float32, **settings: Any) -> Tensor:
    return ops.symbolic(name, inputs, settings, dtype=dtype, shape=shape, version=1 if "::" in name else None)


class Int8Linear(nn.Module):
    """A step size for each output's weights, and one for all of the input, which is found at each run."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        steps = weight.abs().amax(1).clamp(min=1e-12) / 127
        self.codes = nn.Buffer((weight / steps[:, None]).round().to(torch.int8).T.contiguous())
        self.steps, self.bias = nn.Buffer(steps), nn.Buffer(bias.clone())

    def forward(self, values: Tensor) -> Tensor:
        inputs = [values, self.codes, self.steps, None, self.bias]
        return _operator(f"{CONTRIB}::DynamicQuantizeMatMul", inputs, (*values.shape[:-1], len(self.steps)))


class ByteInt8Linear(Int8Linear):
    """For an input of whole numbers from -`zero` to 255 - `zero`."""

    def __init__(self, weight: Tensor, bias: Tensor, zero: int = MIDDLE) -> None:
        super().__init__(weight, bias)
        self.one, self.zero = nn.Buffer(torch.tensor(1.0)), nn.Buffer(torch.tensor(zero, dtype=torch.uint8))

    def product(self, counts: Tensor, steps: Tensor) -> Tensor:
        """Of an input that is `counts` times `steps`."""
        codes = _operator("QuantizeLinear", [counts, self.one, self.zero], counts.shape, torch.uint8)
        inputs = [codes, self.codes, steps, self.steps, self.zero]
        return _operator(f"{CONTRIB}::MatMulIntegerToFloat", inputs, (*counts.shape[:-1], len(self.steps))) + self.bias

    def forward(self, values: Tensor) -> Tensor:
        return self.product(values, self.one)


class TokenInt8Linear(ByteInt8Linear):
    """A step size for each token of the input. After a GELU, a few of SigLIP's are a thousand times the others."""

    def __init__(self, weight: Tensor, bias: Tensor, after_gelu: bool) -> None:
        super().__init__(weight, bias, GELU_ZERO if after_gelu else MIDDLE)
        self.after_gelu = after_gelu

    def forward(self, values: Tensor) -> Tensor:
        if self.after_gelu:
            steps = (values.amax(-1, keepdim=True) / (255 - GELU_ZERO)).clamp(min=GELU_FLOOR / GELU_ZERO)
        else:
            steps = (values.abs().amax(-1, keepdim=True) / 127).clamp(min=1e-12)
        return self.product(values / steps, steps)


class HalfEmbedding(nn.Module):
    """A table in float16. Three graphs each map the words' table, and in time all of each copy is read."""

    def __init__(self, table: nn.Module) -> None:
        super().__init__()
        self.weight = nn.Buffer(table.get_parameter("weight").detach().half())

    def forward(self, ids: Tensor) -> Tensor:
        return nn.functional.embedding(ids, self.weight).float()


def quantize_linears(module: nn.Module) -> None:
    """Replace each linear layer. Steps are per token, so one input's result does not depend on its batch."""
    for name, layer in list(module.named_modules()):
        if isinstance(layer, nn.Linear):
            module.set_submodule(name, TokenInt8Linear(layer.weight.detach(), layer.bias.detach(), after_gelu=False))


def _smooth(weight: Tensor, bias: Tensor, seen: Tensor, source: tuple[Tensor, Tensor]) -> Int8Linear:
    """Centre each channel of the input and share its range with the weights (SmoothQuant, Xiao et al. 2023).

    `seen` (tokens, channels) is a sample of the input. `source` is the weight and bias that make it, changed in place.
    """
    mean = seen.mean(0)
    scale = ((seen - mean).abs().amax(0).clamp(min=1e-3) / weight.abs().amax(0).clamp(min=1e-4)).sqrt()
    source[0].view(len(scale), -1).div_(scale[:, None])
    source[1].sub_(mean).div_(scale)
    return Int8Linear(weight * scale, bias + weight @ mean)


class Int8Layer(nn.Module):
    """A pre-norm layer of either tower. It takes over `layer`'s norms. `seen` has each linear layer's inputs."""

    def __init__(self, layer: Any, activation: str, seen: dict[nn.Module, Tensor]) -> None:
        super().__init__()
        attention, out, (up, down) = layer.self_attn, layer.self_attn.out_proj, (layer.mlp.fc1, layer.mlp.fc2)
        self.heads, self.activation = attention.num_heads, activation
        self.first_norm, self.second_norm = first, second = layer.layer_norm1, layer.layer_norm2
        self.out = _smooth(out.weight, out.bias, seen[out], (attention.v_proj.weight, attention.v_proj.bias))
        parts = attention.q_proj, attention.k_proj, attention.v_proj
        weight, bias = torch.cat([x.weight for x in parts]), torch.cat([x.bias for x in parts])
        self.qkv = _smooth(weight, bias, seen[attention.q_proj], (first.weight, first.bias))
        self.up = _smooth(up.weight, up.bias, seen[up], (second.weight, second.bias))
        self.down = TokenInt8Linear(down.weight, down.bias, after_gelu=True)

    def forward(self, states: Tensor, *_: Any, **__: Any) -> Tensor:
        parts = list(self.qkv(self.first_norm(states)).chunk(3, -1))
        states = states + self.out(
            _operator(f"{CONTRIB}::MultiHeadAttention", parts, states.shape, num_heads=self.heads)
        )
        wide = self.up(self.second_norm(states))
        return states + self.down(_operator(f"{CONTRIB}::{self.activation}", [wide], wide.shape))


def _calibration_pictures() -> Iterator[Image.Image]:
    """Overlapping shapes of all sizes, which have a photograph's statistics: from nearly bare to cluttered."""
    rng = np.random.default_rng(0)
    for count in (60, 240, 960):
        picture = Image.new("RGB", (640, 480), tuple(rng.integers(0, 256, 3).tolist()))
        draw = ImageDraw.Draw(picture)
        for radius in np.sort(6 / rng.uniform(0.02, 1, count))[::-1]:
            center, half = rng.uniform(0, picture.size), radius * np.array([1, 0.7])
            color = (rng.uniform(0, 255) + rng.normal(0, 40, 3)).clip(0, 255).astype(int).tolist()
            (draw.ellipse if rng.random() < 0.5 else draw.rectangle)([*center - half, *center + half], tuple(color))
        yield picture


@torch.no_grad()
def quantize_tower(
    tower: Any, mean: Sequence[float], std: Sequence[float], run: Callable[[Image.Image], object]
) -> None:
    """Replace the layers of SigLIP's or OWL-ViT's vision transformer.

    `run` passes a picture through it, normalised by `mean` and `std`.
    """
    layers, inputs = tower.encoder.layers, defaultdict(list)
    if not (activation := ACTIVATIONS.get(layers[0].mlp.config.hidden_act)):
        raise ValueError(f"There is no int8 form of {layers[0].mlp.config.hidden_act}. Pass dtype='float32'.")
    for layer in layers:
        for linear in (layer.self_attn.q_proj, layer.self_attn.out_proj, layer.mlp.fc1):
            linear.register_forward_pre_hook(lambda module, given: inputs[module].append(given[0][0]))
    for picture in _calibration_pictures():
        run(picture)
    seen = {linear: torch.cat(values) for linear, values in inputs.items()}
    tower.encoder.layers = nn.ModuleList(Int8Layer(layer, activation, seen) for layer in layers)
    tower.embeddings.patch_embedding = BytePatches(tower.embeddings.patch_embedding, mean, std, ByteInt8Linear)
