"""Backbones: pixels to a feature map, and each box's grid of cells to one appearance vector."""

import math
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import Dinov2Model
from transformers.models.dinov2.modeling_dinov2 import Dinov2Embeddings

from .configuration_semvlbert import SemanticVLBertConfig

# Beside hundreds of unit-variance features, a unit-length histogram would count for little.
COLOR_GAIN = 8.0


def color_histograms(pixels: Tensor, cell: int, bins: int) -> Tensor:
    """Square root of a soft RGB histogram per cell: (B, 3, H, W) in 0..1 -> (B, H / cell, W / cell, bins^3)."""
    step = 2 if cell % 2 == 0 else 1
    side = cell // step
    batch, height, width = pixels.shape[0], pixels.shape[2] // cell, pixels.shape[3] // cell
    cells = F.avg_pool2d(pixels.float(), step).reshape(batch, 3, height, side, width, side)
    cells = cells.permute(1, 0, 2, 4, 3, 5).reshape(3, -1, 1, side * side)
    centers = torch.arange(bins, device=pixels.device)[:, None]
    red, green, blue = (1 - (cells * (bins - 1) - centers).abs()).relu().unbind()
    counts = (red[:, :, None] * green[:, None]).flatten(1, 2) @ blue.transpose(1, 2)
    return (counts / side**2).sqrt().reshape(batch, height, width, bins**3)


class Backbone(nn.Module):
    """`forward` maps RGB in 0..1, (B, 3, H, W), to (B, H / stride, W / stride, channels)."""

    model: Any
    stride: int
    channels: int
    appearance_size: int

    def __init__(self, config: SemanticVLBertConfig) -> None:
        super().__init__()
        self.config = config

    def normalize(self, pixels: Tensor) -> Tensor:
        mean, std = (pixels.new_tensor(x)[:, None, None] for x in (self.config.image_mean, self.config.image_std))
        return ((pixels - mean) / std).to(next(self.parameters()).dtype)

    def appearance(self, grids: Tensor) -> Tensor:
        """(boxes, size, size, channels) -> (boxes, appearance_size)."""
        return grids.flatten(1, 2).mean(1)

    def frozen_modules(self) -> list[nn.Module]:
        return list(self.children()) if self.config.freeze_backbone else []

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        # Here and not in __init__, because from_pretrained unfreezes everything and then calls eval().
        for module in self.frozen_modules():
            module.eval().requires_grad_(False)
        return self


class _Embeddings(Dinov2Embeddings):
    config: Any

    def interpolate_pos_encoding(self, embeddings: Tensor, height: int, width: int) -> Tensor:
        """The same bicubic resize, as two matrix products. The original takes a quarter of an ONNX pass."""
        side = math.isqrt(self.position_embeddings.shape[1] - 1)
        identity = torch.eye(side, device=embeddings.device)[None, None]
        rows, columns = (
            F.interpolate(identity, (length // self.config.patch_size, side), mode="bicubic")[0, 0]
            for length in (height, width)
        )
        table = self.position_embeddings[0, 1:].float().reshape(side, -1)
        resized = columns @ (rows @ table).reshape(rows.shape[0], side, -1)
        return torch.cat([self.position_embeddings[:, :1], resized.flatten(0, 1)[None].to(embeddings.dtype)], 1)


class DinoBackbone(Backbone):
    """DINOv2's patch tokens, each layer-normed and joined by the colours of its patch."""

    def __init__(self, config: SemanticVLBertConfig) -> None:
        super().__init__(config)
        self.model = Dinov2Model(config.vision_config)
        self.model.embeddings = _Embeddings(config.vision_config)
        self.stride = config.vision_config.patch_size
        self.channels = self.appearance_size = config.vision_config.hidden_size + config.color_bins**3

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.model(self.normalize(pixels)).last_hidden_state[:, 1:]
        size = self.config.vision_config.hidden_size
        cells = F.layer_norm(tokens, (size,)).reshape(pixels.shape[0], pixels.shape[2] // self.stride, -1, size)
        if not self.config.color_bins:
            return cells
        colors = COLOR_GAIN * color_histograms(pixels, self.stride, self.config.color_bins)
        return torch.cat([cells, colors.to(cells.dtype)], -1)

    def frozen_modules(self) -> list[nn.Module]:
        self.model.embeddings.mask_token.requires_grad_(False)  # unused, which distributed training rejects
        return super().frozen_modules()


class FastRCNNBackbone(Backbone):
    """VL-BERT's Fast R-CNN: a ResNet up to layer3 per image, then a dilated layer4 per box."""

    stride = 16

    def __init__(self, config: SemanticVLBertConfig) -> None:
        import timm  # slow to import, and the light preset does without

        super().__init__(config)
        if not timm.is_model(config.backbone):
            raise ValueError(f"timm has no model named {config.backbone!r}.")
        self.model = timm.create_model(config.backbone, num_classes=0, output_stride=16)
        self.channels = self.model.feature_info[-2]["num_chs"]
        self.appearance_size = self.model.num_features
        for module in self.model.layer4.modules():
            if isinstance(module, nn.Conv2d) and module.kernel_size == (3, 3):
                module.dilation = module.padding = (2, 2)
        if config.caffe_strides:
            for block in (self.model.layer2[0], self.model.layer3[0]):
                block.conv1.stride, block.conv2.stride = block.conv2.stride, block.conv1.stride

    def forward(self, pixels: Tensor) -> Tensor:
        net = self.model
        stem = net.maxpool(net.act1(net.bn1(net.conv1(self.normalize(pixels)))))
        return net.layer3(net.layer2(net.layer1(stem))).permute(0, 2, 3, 1)

    def appearance(self, grids: Tensor) -> Tensor:
        return self.model.layer4(grids.permute(0, 3, 1, 2)).mean((2, 3))

    def frozen_modules(self) -> list[nn.Module]:
        norms = [module for module in self.modules() if isinstance(module, nn.BatchNorm2d)]
        return [*super().frozen_modules(), self.model.conv1, self.model.layer1, *norms]


def build_backbone(config: SemanticVLBertConfig) -> Backbone:
    return (DinoBackbone if config.backbone == "dinov2" else FastRCNNBackbone)(config)
