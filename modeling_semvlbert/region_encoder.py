"""The region encoder: everything that depends on the image and not on the phrase."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .backbones import backbone_class
from .configuration_semvlbert import SemanticVLBertConfig
from .dual_attention import DualAttention
from .geometry import LayoutEncoder, centers_and_sizes, layout_ranks, sine_embedding
from .neighbor_encoder import NeighborEncoder, gather_neighbors
from .regions import Regions, label_means, same_labels
from .roi_pooling import roi_align

COUNTED_DETECTIONS = 8  # the surest of a detector's many boxes, among which ranks in the layout mean something


class Candidates(NamedTuple):
    """The region encoder's inputs for N boxes of I images. See the model's `encode_regions`."""

    boxes: Tensor  # xyxy in 0..1
    mask: Tensor
    tag_embeds: Tensor
    neighbor_index: Tensor
    neighbor_offsets: Tensor
    box_embeds: Tensor | None = None
    detector_embeds: Tensor | None = None
    tag_features: Tensor | None = None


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
        self.backbone = backbone_class(config.backbone)(config)
        self.appearance_projection = nn.Linear(self.backbone.appearance_size, hidden)
        geometry_size = (8 if config.use_box_corners else 4) * 2 * config.geometry_frequencies
        self.geometry_projection = nn.Linear(geometry_size, hidden, bias=False)
        self.color_size = config.color_bins**3
        self.map_projection = None
        if config.map_size:
            self.map_projection = nn.Linear(self.backbone.channels - self.color_size, config.map_size - self.color_size)
        channels = config.map_size or self.backbone.channels
        self.open_projection = None
        if config.num_roles:
            self.open_projection = nn.Linear(
                channels + config.detector_embed_size + 2 + config.tag_feature_size, hidden
            )
        self.dual_attention = None
        if config.use_spatial_attention:
            self.dual_attention = DualAttention(
                channels, hidden, config.num_groups, config.use_channel_attention, config.visual_dropout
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
        sizes, maps = list(map(tuple, pixel_sizes.tolist())), dict[int, Tensor]()
        for h, w in dict.fromkeys(sizes):  # those of one size together, since a GPU waits on many small calls
            rows = [row for row, size in enumerate(sizes) if size == (h, w)]
            maps.update(zip(rows, self.backbone(torch.stack([pixel_values[x, :, :h, :w] for x in rows])), strict=True))
        height, width = (max(x.shape[axis] for x in maps.values()) for axis in (0, 1))
        padded = (F.pad(x, (0, 0, 0, width - x.shape[1], 0, height - x.shape[0])) for _, x in sorted(maps.items()))
        return torch.stack(list(padded))

    def project(self, maps: Tensor) -> Tensor:
        """Fewer channels, which makes the grids of a hundred boxes cheap. Colours pass as they are."""
        if self.map_projection is None:
            return maps
        tokens, colors = maps.split([self.map_projection.in_features, self.color_size], -1)
        tokens = self.map_projection(F.layer_norm(tokens, (self.map_projection.in_features,)))
        return torch.cat([tokens, colors.to(tokens.dtype)], -1)

    def open_features(self, candidates: Candidates) -> Tensor:
        """What the detector and the labels' quantities say of each box, at about unit size."""
        found = candidates.detector_embeds
        assert found is not None and candidates.tag_features is not None
        detected = (found[..., -3:-2] > 0).to(found.dtype)
        parts = [found[..., :-3] * found.shape[-1] ** 0.5 / 2, 2 * detected, (found[..., -1:] + 4) * detected]
        return torch.cat([*parts, 3 * candidates.tag_features.to(found.dtype)], -1)

    def embed_pixels(self, maps: Tensor, extents: Tensor, candidates: Candidates) -> list[Any]:
        """Each box's visual embedding, spatial attention and channel attention. Images past `maps` get zeros."""
        config, seen, (boxes, mask, *_) = self.config, maps.shape[0], candidates
        whole = boxes.shape[0] == seen == 1  # nothing to skip, and shapes that do not depend on data can be exported
        if not whole:
            mask = mask & (torch.arange(len(mask), device=mask.device) < seen)[:, None]

        def real(values: Tensor) -> Tensor:
            return values[0] if whole else values[:seen][mask[:seen]]

        maps = self.project(maps)
        grids = real(roi_align(maps, extents, boxes[:seen], config.roi_size, config.roi_samples, config.roi_aligned))
        if candidates.box_embeds is None:
            appearance = self.backbone.appearance(grids)
        else:
            appearance = real(candidates.box_embeds)[:, :-1].to(grids.dtype) * self.backbone.appearance_size**0.5
        visual = self.appearance_projection(F.dropout(appearance, config.visual_dropout, self.training))
        spatial, channel = None, None
        if self.open_projection is not None:
            rest = [grids.flatten(1, 2).mean(1), real(self.open_features(candidates)).to(grids.dtype)]
            visual = visual + self.open_projection(torch.cat(rest, -1))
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

    def complete(self, maps: Tensor, extents: Tensor, candidates: Candidates) -> Candidates:
        """Add the whole image's slot and the backbone's embeddings, where the model has them."""
        boxes, mask, tag_embeds = candidates[:3]
        if self.config.use_image_box:
            boxes = torch.cat([_prepend(boxes[..., :2], 0), _prepend(boxes[..., 2:], 1)], -1)
            candidates = candidates._replace(boxes=boxes, mask=_prepend(mask, True), tag_embeds=_prepend(tag_embeds, 0))
        if candidates.box_embeds is not None:
            return candidates
        embeds = self.backbone.embed_boxes(maps, extents, boxes[: maps.shape[0]])
        if embeds is not None and maps.shape[0] < boxes.shape[0]:
            embeds = F.pad(embeds, (0, 0, 0, 0, 0, boxes.shape[0] - maps.shape[0]))
        return candidates._replace(box_embeds=embeds)

    def forward(self, maps: Tensor, pixel_sizes: Tensor, candidates: Candidates) -> Regions:
        extents = pixel_sizes / self.backbone.stride
        candidates = self.complete(maps, extents, candidates)
        boxes, mask, tag_embeds = candidates[:3]
        visual, *attentions = self.embed_pixels(maps, extents, candidates)
        vectors = visual + self.embed_geometry(boxes)
        if self.neighbor_encoder is not None:
            vectors = vectors + self.embed_neighbors(
                visual, boxes, candidates.neighbor_index, candidates.neighbor_offsets
            )
        labels, pair_bias, layout = label_means(tag_embeds), None, None
        if self.label_projection is not None:
            vectors = vectors + self.label_projection(labels * labels.shape[-1] ** 0.5 / 2)
        if self.layout_encoder is not None:
            counted, same = mask, same_labels(labels)
            if candidates.detector_embeds is not None:
                sure = torch.arange(mask.shape[1], device=mask.device) < COUNTED_DETECTIONS
                counted = mask & (sure | (candidates.detector_embeds[..., -3] == 0))
            ranks = layout_ranks(boxes, counted, same)
            vectors = vectors + self.layout_encoder(ranks)
            if self.config.num_roles:
                layout = torch.cat([boxes, ranks], -1)
            else:
                pair_bias = self.layout_encoder.pair_bias(boxes, ranks, same)
        vectors = self.output(vectors)
        spatial, channel = (x if x is None else x[:, int(self.config.use_image_box) :] for x in attentions)
        return Regions(
            embeds=self.region_norm(vectors),
            mask=mask,
            image_embeds=None if self.image_norm is None else self.image_norm(vectors[:, :1]),
            pair_bias=pair_bias,
            tag_embeds=tag_embeds if self.config.use_labels else None,
            spatial_attentions=spatial,
            channel_attentions=channel,
            layout=layout,
            box_embeds=candidates.box_embeds,
            detector_embeds=candidates.detector_embeds,
        )
