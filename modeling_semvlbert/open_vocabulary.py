"""From a phrase and an image's many boxes to a shortlist, with each word's match with each box on it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .configuration_semvlbert import SemanticVLBertConfig
from .geometry import box_ious, box_relations
from .label_reader import LABEL_FEATURES, LabelReader, label_features
from .losses import MASKED
from .name_similarity import NAME_FEATURES, Shortlister, has_name, name_features
from .regions import Regions, take_boxes
from .roles import DirectScore, Matches, WordMatcher


class Phrases(NamedTuple):
    """P phrases of T word pieces. The last three are for models with `num_roles`."""

    input_ids: Tensor
    attention_mask: Tensor
    name_embeds: Tensor | None = None  # (P, T, 2, D + E)
    word_features: Tensor | None = None  # (P, T, at most N, word_feature_size)
    states: Tensor | None = None  # (P, T, hidden), the label reader's, if they are known


class Shortlist(NamedTuple):
    """S of the N boxes for each of P phrases, in their own order."""

    scores: Tensor  # (P, N), the shortlister's
    kept: Tensor  # (P, S)
    regions: Regions  # of the kept boxes
    matches: Matches
    name_features: Tensor  # (P, T, S, NAME_FEATURES)
    named: Tensor  # (P, T)

    def spread(self, values: Tensor, fill: float) -> Tensor:
        """(P, S, ...) -> (P, N, ...), with `fill` for the boxes that were left out."""
        index = self.kept.reshape(*self.kept.shape, *[1] * (values.ndim - 2)).expand_as(values)
        return values.new_full((*self.scores.shape, *values.shape[2:]), fill).scatter(1, index, values)

    def with_offset(self, logits: Tensor, given: float, labelled: float, detected: float) -> Tensor:
        """Move all of a phrase's `logits` (P, S) by the number for its image's kind of box."""
        found, tags = self.regions.detector_embeds, self.regions.tag_embeds
        assert found is not None and tags is not None
        offsets = torch.where(tags.flatten(1).abs().amax(1) > 0, labelled, given)
        offsets = torch.where(found[..., -3].amax(1) > 0, detected, offsets)
        return logits + offsets[:, None] * self.regions.mask

    def without_duplicates(self, logits: Tensor, iou: float) -> Tensor:
        """Mask each detected box that overlaps a better one by more than `iou`. `logits` is (P, S)."""
        assert self.regions.layout is not None and self.regions.detector_embeds is not None
        beaten = (box_ious(self.regions.layout[..., :4]) > iou) & (logits[:, None] > logits[:, :, None])
        return logits.masked_fill(beaten.any(-1) & (self.regions.detector_embeds[..., -3] > 0), MASKED)


def _take_per_word(features: Tensor, kept: Tensor) -> Tensor:
    """(P, T, N, F), (P, S) -> (P, T, S, F)."""
    return take_boxes(features.transpose(1, 2), kept).transpose(1, 2)


class OpenVocabulary(nn.Module):
    def __init__(self, config: SemanticVLBertConfig) -> None:
        super().__init__()
        hidden, heads = config.text_config.hidden_size, config.text_config.num_attention_heads
        self.word_feature_size = config.word_feature_size
        self.label_reader = LabelReader(config)
        self.shortlister = Shortlister(hidden)
        self.matcher = WordMatcher(NAME_FEATURES + LABEL_FEATURES + config.word_feature_size, hidden, heads)
        self.direct_score = DirectScore(hidden)

    def _choose(self, scores: Tensor, regions: Regions, wanted: Tensor | None) -> tuple[Tensor, Regions]:
        """The best boxes, and among them `wanted` (P, N), which in training is each phrase's target."""
        assert regions.shortlist is not None
        ranked = scores.detach() if wanted is None else scores.detach() + 1e3 * wanted
        kept, order = ranked.topk(regions.shortlist.shape[1]).indices.sort()
        per_box = ("embeds", "mask", "tag_embeds", "layout", "label_states")
        taken = {name: take_boxes(x, kept) for name in per_box if (x := getattr(regions, name)) is not None}
        taken["mask"] = taken["mask"] & take_boxes(regions.shortlist, order)
        assert regions.detector_embeds is not None
        return kept, Regions(**taken, detector_embeds=take_boxes(regions.detector_embeds[..., -3:], kept))

    def _label_features(self, regions: Regions, phrases: Phrases, words: Tensor, kept: Tensor, count: int) -> Tensor:
        """What the labels have to do with each word: (P, T, S, LABEL_FEATURES + word_feature_size)."""
        shape = (*words.shape[:2], kept.shape[1])
        read, spelled = words.new_zeros(*shape, LABEL_FEATURES), words.new_zeros(*shape, self.word_feature_size)
        if regions.label_states is not None and regions.tag_embeds is not None:
            if (states := phrases.states) is None:
                states = self.label_reader.read(words, phrases.attention_mask.bool())
            read = label_features(
                states, F.normalize(words, dim=-1, eps=1e-4), regions.label_states, regions.tag_embeds
            )
        if (features := phrases.word_features) is not None:
            spelled = 2 * _take_per_word(F.pad(features, (0, 0, 0, count - features.shape[2])), kept)
        return torch.cat([read.float(), spelled.float()], -1)

    def forward(
        self, regions: Regions, phrases: Phrases, words: Tensor, center: Tensor, wanted: Tensor | None = None
    ) -> Shortlist:
        """`words` is (P, T, hidden), the phrases' word embeddings. See `name_features` for `center`."""
        names, word_mask = phrases.name_embeds, phrases.attention_mask.bool()
        if names is None or regions.box_embeds is None or regions.detector_embeds is None:
            raise ValueError("This model needs name_embeds, from a processor with a name table.")
        features, named = (
            name_features(names, regions.box_embeds, regions.detector_embeds, regions.mask, center),
            has_name(names),
        )
        scores = self.shortlister(features, named, words, word_mask, regions.embeds).masked_fill(~regions.mask, MASKED)
        kept, chosen = self._choose(scores, regions, wanted)
        features = _take_per_word(features, kept)
        channels = self.matcher(
            torch.cat([features, self._label_features(chosen, phrases, words, kept, scores.shape[1])], -1)
        )
        assert chosen.layout is not None
        matches = Matches(channels, word_mask, chosen.mask, box_relations(chosen.layout[..., :4]))
        return Shortlist(scores, kept, chosen, matches, features, named)
