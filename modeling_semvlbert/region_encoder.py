"""The region encoder: everything that depends on the image and not on the phrase."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .backbones import build_backbone
from .configuration_semvlbert import SemanticVLBertConfig
from .dual_attention import DualAttention
from .geometry import LayoutEncoder, centers_and_sizes, sine_embedding
from .neighbor_encoder import NeighborEncoder, gather_neighbors
from .roi_pooling import roi_align


class Regions(NamedTuple):
    """I encoded images with N candidates each. With `use_image_box`, R = N + 1 and the whole image is first."""

    embeds: Tensor  # (I, R, hidden)
    mask: Tensor  # (I, R)
    image_embeds: Tensor | None = None  # (I, 1, hidden), the visual term of every word
    pair_bias: Tensor | None = None  # (I, heads, R, R)
    tag_embeds: Tensor | None = None  # (I, R, label length, hidden), unit length or zero
    spatial_attentions: Tensor | None = None  # (I, N, K, roi_size, roi_size)
    channel_attentions: Tensor | None = None  # (I, N, K, channels)


def _prepend(values: Tensor, fill: float) -> Tensor:
    """Add a slot for the whole image before the boxes."""
    return torch.cat([torch.full_like(values[:, :1], fill), values], 1)


def _scatter(values: Tensor, mask: Tensor) -> Tensor:
    """Undo `x[mask]`, with zeros elsewhere."""
    return values.new_zeros(*mask.shape, *values.shape[1:]).index_put((mask,), values)


class RegionEncoder(nn.Module):
    def __init__(self, config: SemanticVLBertConfig) -> None:
        super().__init__()
        self.config = config
        hidden, heads = config.text_config.hidden_size, config.text_config.num_attention_heads
        self.backbone = build_backbone(config)
        self.appearance_projection = nn.Linear(self.backbone.appearance_size, hidden)
        geometry_size = (8 if config.use_box_corners else 4) * 2 * config.geometry_frequencies
        self.geometry_projection = nn.Linear(geometry_size, hidden, bias=False)
        self.dual_attention = None
        if config.use_spatial_attention:
            self.dual_attention = DualAttention(
                self.backbone.channels, hidden, config.num_groups, config.use_channel_attention, config.visual_dropout
            )
        self.neighbor_encoder = NeighborEncoder(hidden, config.num_neighbors) if config.num_neighbors else None
        self.label_projection = nn.Linear(hidden, hidden, bias=False) if config.use_labels else None
        self.layout_encoder = LayoutEncoder(hidden, heads) if config.use_geometry_bias else None
        self.output = nn.Sequential(nn.GELU(), nn.Linear(hidden, hidden)) if config.use_region_mlp else nn.ReLU()
        self.region_norm = nn.LayerNorm(hidden, eps=config.text_config.layer_norm_eps)
        self.image_norm = nn.LayerNorm(hidden, eps=config.text_config.layer_norm_eps) if config.use_image_box else None

    def feature_maps(self, pixel_values: Tensor, pixel_sizes: Tensor) -> Tensor:
        """Run the backbone on each image without its padding, which would change the result."""
        if pixel_values.shape[0] == 0:
            return self.appearance_projection.weight.new_zeros(0, 1, 1, self.backbone.channels)
        if pixel_values.shape[0] == 1:
            return self.backbone(pixel_values)
        sizes = pixel_sizes.tolist()
        maps = [self.backbone(x[None, :, :h, :w]) for x, (h, w) in zip(pixel_values, sizes, strict=True)]
        height, width = (max(x.shape[axis] for x in maps) for axis in (1, 2))
        return torch.cat([F.pad(x, (0, 0, 0, width - x.shape[2], 0, height - x.shape[1])) for x in maps])

    def embed_pixels(self, maps: Tensor, pixel_sizes: Tensor, boxes: Tensor, mask: Tensor) -> list[Any]:
        """Each box's visual embedding, spatial attention and channel attention. Images past `maps` get zeros."""
        config, seen = self.config, maps.shape[0]
        extents = pixel_sizes / self.backbone.stride
        grids = roi_align(maps, extents, boxes[:seen], config.roi_size, config.roi_samples, config.roi_aligned)
        whole = boxes.shape[0] == seen == 1  # nothing to skip, and shapes that do not depend on data can be exported
        if not whole:
            mask = mask & (torch.arange(len(mask), device=mask.device) < seen)[:, None]
        grids = grids[0] if whole else grids[mask[:seen]]
        appearance = F.dropout(self.backbone.appearance(grids), config.visual_dropout, self.training)
        visual, spatial, channel = self.appearance_projection(appearance), None, None
        if self.dual_attention is not None:
            groups, spatial, channel = self.dual_attention(grids.flatten(1, 2))
            visual, spatial = visual + groups, spatial.unflatten(-1, (config.roi_size, config.roi_size))
        return [x if x is None else x[None] if whole else _scatter(x, mask) for x in (visual, spatial, channel)]

    def embed_geometry(self, boxes: Tensor) -> Tensor:
        values = torch.cat([*centers_and_sizes(boxes), *([boxes] if self.config.use_box_corners else [])], -1)
        embedded = sine_embedding(values, self.config.geometry_frequencies).to(self.geometry_projection.weight.dtype)
        return self.geometry_projection(F.dropout(embedded, self.config.geometry_dropout, self.training))

    def embed_neighbors(self, visual: Tensor, boxes: Tensor, index: Tensor, offsets: Tensor) -> Tensor:
        count = self.config.num_neighbors
        if index.shape[-1] < count:
            raise ValueError(f"The model reads {count} neighbours, and its processor gives {index.shape[-1]}.")
        index, offsets = index[:, :, :count], offsets[:, :, :count]
        if self.config.use_image_box:
            index, offsets = _prepend(index + (index >= 0), -1), _prepend(offsets, 0)
        if self.config.offset_scale == "neighbor":
            offsets = offsets / gather_neighbors(centers_and_sizes(boxes)[1], index).repeat(1, 1, 1, 2)
        assert self.neighbor_encoder is not None
        return self.neighbor_encoder(visual, index, offsets)

    def forward(
        self,
        maps: Tensor,
        pixel_sizes: Tensor,
        boxes: Tensor,
        mask: Tensor,
        tag_embeds: Tensor,
        neighbor_index: Tensor,
        neighbor_offsets: Tensor,
    ) -> Regions:
        """`boxes` is (I, N, 4), xyxy in 0..1. The rest is as in the model's `encode_regions` and `Regions`."""
        first = int(self.config.use_image_box)
        if first:
            boxes = torch.cat([_prepend(boxes[..., :2], 0), _prepend(boxes[..., 2:], 1)], -1)
            mask, tag_embeds = _prepend(mask, True), _prepend(tag_embeds, 0)
        visual, *attentions = self.embed_pixels(maps, pixel_sizes, boxes, mask)
        vectors = visual + self.embed_geometry(boxes)
        if self.neighbor_encoder is not None:
            vectors = vectors + self.embed_neighbors(visual, boxes, neighbor_index, neighbor_offsets)
        labels = F.normalize(tag_embeds.sum(2), dim=-1, eps=1e-4)
        if self.label_projection is not None:
            vectors = vectors + self.label_projection(labels * labels.shape[-1] ** 0.5 / 2)
        pair_bias = None
        if self.layout_encoder is not None:
            products, lengths = labels @ labels.transpose(1, 2), labels.square().sum(-1)
            same_label = (lengths[:, None] + lengths[:, :, None] - 2 * products < 0.05).float()
            ranks, pair_bias = self.layout_encoder(boxes, mask, same_label)
            vectors = vectors + ranks
        vectors = self.output(vectors)
        return Regions(
            self.region_norm(vectors),
            mask,
            None if self.image_norm is None else self.image_norm(vectors[:, :1]),
            pair_bias,
            tag_embeds if self.config.use_labels else None,
            *(x if x is None else x[:, first:] for x in attentions),
        )
