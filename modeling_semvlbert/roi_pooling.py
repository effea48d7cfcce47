"""RoIAlign as one matrix product: torchvision's result, channels last, and many times faster on a CPU."""

import torch
from torch import Tensor


def _axis_weights(spans: Tensor, extent: Tensor, cells: int, size: int, samples: int, aligned: bool) -> Tensor:
    """Bilinear weight of each cell in each bin along one axis: spans (I, N, 2) in 0..1 -> (I, N, size, cells)."""
    extent = extent[:, None, None]
    start, length = spans[..., :1] * extent, (spans[..., 1:] - spans[..., :1]) * extent
    start, length = (start - 0.5, length) if aligned else (start, length.clamp(min=1))
    steps = (torch.arange(size * samples, device=spans.device) + 0.5) / (size * samples)
    points = start + length * steps
    # A sample within a cell of the edge reads the edge, and one further out reads nothing.
    points = torch.where(points > extent.ceil(), -1, torch.minimum(points.clamp(min=0), extent.ceil() - 1))
    weights = (1 - (points[..., None] - torch.arange(cells, device=spans.device)).abs()).relu()
    return weights.reshape(spans.shape[0], spans.shape[1], size, samples, cells).mean(3)


def roi_align(maps: Tensor, extents: Tensor, boxes: Tensor, size: int, samples: int, aligned: bool) -> Tensor:
    """Resample each box to a square grid.

    Args:
        maps: (images, height, width, channels), padded at the bottom and right.
        extents: (images, 2), each unpadded image's height and width in cells.
        boxes: (images, boxes, 4), xyxy in 0..1.

    Returns:
        (images, boxes, size, size, channels).
    """
    images, height, width, channels = maps.shape
    rows = _axis_weights(boxes[..., 1::2], extents[:, 0], height, size, samples, aligned).to(maps.dtype)
    columns = _axis_weights(boxes[..., 0::2], extents[:, 1], width, size, samples, aligned).to(maps.dtype)
    weights = rows[:, :, :, None, :, None] * columns[:, :, None, :, None, :]
    grids = weights.flatten(4).flatten(1, 3) @ maps.flatten(1, 2)
    return grids.reshape(images, boxes.shape[1], size, size, channels)
