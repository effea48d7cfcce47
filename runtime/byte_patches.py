"""A tower's patch embedding on the picture's own bytes, which int8 and bfloat16 both hold exactly."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

MIDDLE = 128


class BytePatches(nn.Module):
    """The convolution as a matrix product. Rounding normalised pixels would add noise that moves OWL-ViT's boxes.

    `linear(weight, bias)` makes the product's layer, which gets whole numbers from -128 to 127.
    """

    def __init__(
        self,
        conv: nn.Conv2d,
        mean: Sequence[float],
        std: Sequence[float],
        linear: Callable[[Tensor, Tensor], nn.Module],
    ) -> None:
        super().__init__()
        self.side = conv.kernel_size[0]
        self.scale = nn.Buffer(255 * torch.tensor(std)[:, None, None])
        self.shift = nn.Buffer(255 * torch.tensor(mean)[:, None, None] - MIDDLE)
        weight = conv.weight.detach() / self.scale
        bias = -(weight * self.shift).sum((1, 2, 3))
        self.linear = linear(weight.flatten(1), bias if conv.bias is None else bias + conv.bias.detach())

    def forward(self, pixels: Tensor) -> Tensor:
        """(B, 3, H, W), normalised by `mean` and `std` -> (B, D, H / side, W / side)."""
        side, (images, channels, height, width) = self.side, pixels.shape
        patches = (pixels * self.scale + self.shift).reshape(
            images, channels, height // side, side, width // side, side
        )
        return self.linear(patches.permute(0, 2, 4, 1, 3, 5).flatten(3)).permute(0, 3, 1, 2)
