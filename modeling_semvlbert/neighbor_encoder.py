"""Relative location: eq. 4 of the Semantic VL-BERT paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .geometry import sine_embedding


def gather_neighbors(values: Tensor, neighbor_index: Tensor) -> Tensor:
    """(I, N, C), (I, N, j) -> (I, N, j, C). A missing neighbour, -1, reads box 0."""
    images = torch.arange(values.shape[0], device=values.device)[:, None, None]
    # An embedding lookup's backward pass is deterministic on a CPU, unlike indexing's.
    return F.embedding(neighbor_index.clamp(min=0) + images * values.shape[1], values.flatten(0, 1))


class NeighborEncoder(nn.Module):
    """Joins each neighbour's embedded offset to its visual embedding, and fuses the j neighbours, nearest first.

    Any single-stream model can add its output to its region embeddings.
    """

    def __init__(self, hidden_size: int, num_neighbors: int = 5, frequencies: int = 16) -> None:
        super().__init__()
        self.frequencies = frequencies
        self.neighbor = nn.Linear(8 * frequencies + hidden_size, hidden_size // 4)
        self.projection = nn.Linear(num_neighbors * (hidden_size // 4), hidden_size)

    def forward(self, visual: Tensor, neighbor_index: Tensor, neighbor_offsets: Tensor) -> Tensor:
        """visual (I, N, hidden), neighbor_index (I, N, j) with -1 for none, offsets (I, N, j, 4) -> (I, N, hidden)."""
        offsets = sine_embedding(neighbor_offsets, self.frequencies).to(visual.dtype)
        neighbors = F.gelu(self.neighbor(torch.cat([offsets, gather_neighbors(visual, neighbor_index)], -1)))
        return self.projection((neighbors * (neighbor_index >= 0)[..., None]).flatten(2))
