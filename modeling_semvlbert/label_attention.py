"""How the phrase's words attend to the boxes' labels. Not in the paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

NUM_GATES = 4


class LabelAttention(nn.Module):
    """Learned gates on the cosine between word embeddings of the phrase and of each label.

    One region token cannot hold a long title word by word, and labels as tokens of their own would multiply
    the sequence's length. So the words of a label reach the transformer through this similarity.
    """

    def __init__(self, hidden_size: int, num_heads: int) -> None:
        super().__init__()
        self.thresholds = nn.Parameter(torch.empty(NUM_GATES))
        self.word_weight = nn.Linear(hidden_size, 1)
        self.to_words = nn.Linear(NUM_GATES, hidden_size, bias=False)
        self.to_regions = nn.Linear(3 * NUM_GATES, hidden_size, bias=False)
        self.to_bias = nn.Linear(NUM_GATES, 2 * num_heads, bias=False)

    def gate(self, cosines: Tensor) -> Tensor:
        return (cosines[..., None] - self.thresholds.abs()).relu() / (1.1 - self.thresholds.abs()).clamp(min=0.1)

    def forward(self, words: Tensor, word_mask: Tensor, tag_embeds: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """words (P, T, hidden), word_mask (P, T), unit tag_embeds (P or 1, N, L, hidden), zero where padded.

        Returns terms for the words (P, T, hidden) and regions (P, N, hidden), and a bias (P, 2 * heads, T, N):
        words attending to regions, then regions attending to words.
        """
        words = F.normalize(words, dim=-1, eps=1e-4) * word_mask[..., None]
        cosines = words @ tag_embeds.flatten(1, 2).transpose(1, 2)
        cosines = cosines.reshape(words.shape[0], words.shape[1], tag_embeds.shape[1], -1).to(words.dtype)
        affinity = self.gate(cosines.amax(-1))
        evidence = (affinity * (8 * self.word_weight(words)).sigmoid()[..., None]).sum(1)
        label_lengths = (tag_embeds.abs().amax(-1) > 0).sum(-1, keepdim=True).clamp(min=1)
        coverage = self.gate(cosines.amax(1)).sum(2) / label_lengths
        behind_best = (evidence.amax(1, keepdim=True) - evidence).tanh()
        regions = self.to_regions(torch.cat([evidence.tanh(), coverage, behind_best], -1))
        return self.to_words(affinity.amax(2)), regions, 4 * self.to_bias(affinity).permute(0, 3, 1, 2)
