"""Spatial and channel attention: eq. 1-3 of the Semantic VL-BERT paper."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Elements of the K x G x D product held at once: about a CPU core's cache, and enough to keep a GPU busy.
CPU_CHUNK, GPU_CHUNK = 2**19, 2**26


class DualAttentionOutput(NamedTuple):
    features: Tensor  # (..., output_size)
    spatial: Tensor  # (..., K, G)
    channel: Tensor | None  # (..., K, D)


@torch.no_grad()
def _peak_cells(cells: Tensor, spatial: Tensor) -> Tensor:
    """The cell g that maximises spatial[k, g] * cells[g, d]: (R, G, D), (R, K, G) -> (R, K, D)."""
    _, positions, channels = cells.shape
    groups = spatial.shape[1]
    step = max(1, (CPU_CHUNK if cells.is_cpu else GPU_CHUNK) // (groups * positions * channels))
    peaks = []
    for some_cells, some_spatial in zip(cells.split(step), spatial.split(step), strict=True):
        product = (some_cells[:, None] * some_spatial[..., None]).reshape(-1, positions, 1, channels)
        # Channels-last max pooling is vectorised, and argmax over a middle axis is not.
        peaks.append(F.max_pool2d(product.permute(0, 3, 1, 2), (positions, 1), return_indices=True)[1].flatten(1))
    return torch.cat(peaks).reshape(-1, groups, channels)


def _group_maxima(cells: Tensor, spatial: Tensor) -> Tensor:
    """Eq. 2 max-pooled over the grid, with nothing of size K x G x D kept for the backward pass."""
    if not spatial.requires_grad:
        return torch.stack([(cells * weights[..., None]).amax(1) for weights in spatial.unbind(1)], 1)
    peaks = _peak_cells(cells, spatial)
    return cells.gather(1, peaks) * spatial.gather(2, peaks)


class DualAttention(nn.Module):
    """Splits a region's grid into K soft pixel groups, gates each group's channels, and fuses the groups.

    It depends on nothing else here, so any single-stream model can add its output to its region embeddings.
    """

    def __init__(
        self, channels: int, output_size: int, num_groups: int = 3, channel_attention: bool = True, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.centroids = nn.Linear(channels, num_groups, bias=False)
        self.channel_gate = nn.Linear(channels, channels, bias=False) if channel_attention else None
        self.dropout = nn.Dropout(dropout)
        self.projection = nn.Linear(num_groups * channels, output_size)

    def forward(self, grids: Tensor) -> DualAttentionOutput:
        """`grids` is (..., G, D): the D features of each of a region's G cells."""
        leading, cells = grids.shape[:-2], grids.reshape(-1, *grids.shape[-2:])
        spatial = self.centroids(cells).sigmoid().transpose(1, 2).contiguous()
        groups = spatial @ cells / cells.shape[1]
        channel = None
        if self.channel_gate is not None:
            channel = self.channel_gate(_group_maxima(cells, spatial)).sigmoid()
            groups = groups * channel  # a gate is constant over the grid, so it can follow the mean
        return DualAttentionOutput(
            self.projection(self.dropout(groups.flatten(1))).reshape(*leading, self.projection.out_features),
            spatial.reshape(*leading, *spatial.shape[1:]),
            None if channel is None else channel.reshape(*leading, *channel.shape[1:]),
        )
