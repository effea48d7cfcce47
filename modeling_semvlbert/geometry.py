"""Features of boxes alone. Boxes are xyxy in 0..1 and stay in float32 whatever the weights' type."""

import torch
from torch import Tensor, nn

NUM_RANKS, MAX_RANK = 8, 20
# Positions closer than this count as equal, so that rounding cannot order the tiles of a row.
TOLERANCE = 1e-3


def sine_embedding(values: Tensor, frequencies: int) -> Tensor:
    """VL-BERT's embedding of fractions of the image: (..., n) -> (..., n * 2 * frequencies), sines then cosines."""
    wavelengths = 1000 ** (torch.arange(frequencies, device=values.device) / frequencies)
    angles = 100 * values[..., None].float() / wavelengths
    return torch.cat([angles.sin(), angles.cos()], -1).flatten(-2)


def centers_and_sizes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(min=TOLERANCE)


def _differences(values: Tensor) -> Tensor:
    """(I, N, C) -> (I, N, N, C), where [:, i, j] is box j's value minus box i's."""
    return values[:, None] - values[:, :, None]


def _overlaps(boxes: Tensor) -> Tensor:
    """Shared width and height of each pair: (I, N, N, 2)."""
    low = torch.maximum(boxes[:, None, :, :2], boxes[:, :, None, :2])
    return (torch.minimum(boxes[:, None, :, 2:], boxes[:, :, None, 2:]) - low).relu()


def layout_ranks(boxes: Tensor, mask: Tensor, same_label: Tensor) -> Tensor:
    """Counts that softmax attention is poor at, for ordinals: (I, N, 8).

    In pairs: boxes to the left and right in the row, rows above and below, boxes before and after in reading
    order, and boxes with the same label to the left and right.
    """
    centers, sizes = centers_and_sizes(boxes)
    dx, dy = _differences(centers).unbind(-1)
    heights = sizes[..., 1]
    real = mask[:, None].float()
    in_row = real * (_overlaps(boxes)[..., 1] > 0.55 * torch.minimum(heights[:, None], heights[:, :, None]))
    left, right = (dx < -TOLERANCE).float(), (dx > TOLERANCE).float()
    above, below = (real - in_row) * (dy < -TOLERANCE), (real - in_row) * (dy > TOLERANCE)
    share_of_row = 1 / in_row.sum(-1).clamp(min=1)[:, None]
    kin = real * same_label
    counted = [in_row * left, in_row * right, above * share_of_row, below * share_of_row]
    counted += [above + in_row * left, below + in_row * right, kin * left, kin * right]
    return torch.stack([pairs.sum(-1) for pairs in counted], -1)


class LayoutEncoder(nn.Module):
    """Embeds each box's ranks, and turns each pair of boxes into a bias for every attention head."""

    def __init__(self, hidden_size: int, num_heads: int) -> None:
        super().__init__()
        self.rank_projection = nn.Linear(NUM_RANKS * MAX_RANK + NUM_RANKS // 2, hidden_size)
        self.pair_mlp = nn.Sequential(nn.Linear(15, 64), nn.ReLU(), nn.Linear(64, num_heads))

    def forward(self, boxes: Tensor, mask: Tensor, same_label: Tensor) -> tuple[Tensor, Tensor]:
        """Returns embeddings (I, N, hidden) and a bias (I, heads, N, N). `same_label` is (I, N, N), 0 or 1."""
        dtype = self.rank_projection.weight.dtype
        ranks = layout_ranks(boxes, mask, same_label)
        steps = torch.arange(MAX_RANK, device=boxes.device)
        one_hot = (1 - (ranks.clamp(max=MAX_RANK - 1)[..., None] - steps).abs()).relu().flatten(2)
        in_middle = (1 - (ranks[..., 0::2] - ranks[..., 1::2]).abs() / 2).relu()
        embeddings = self.rank_projection(3 * torch.cat([one_hot, in_middle], -1).to(dtype))

        centers, sizes = centers_and_sizes(boxes)
        shifts, overlaps = _differences(centers), _overlaps(boxes)
        pairs = [
            (4 * shifts).tanh(),
            (shifts / (sizes[:, None] + sizes[:, :, None])).tanh(),
            (_differences(sizes.log()) / 2).tanh(),
            overlaps / sizes[:, None],
            overlaps / sizes[:, :, None],
            _differences(ranks[..., 0:4:2]).clamp(-2, 2),
            _differences(ranks[..., 0:4:2]).abs().clamp(max=2),
            same_label[..., None],
        ]
        # The gain lets a head become selective within a short schedule.
        return embeddings, 4 * self.pair_mlp(torch.cat(pairs, -1).to(dtype)).permute(0, 3, 1, 2)
