"""Semantic VL-BERT (Wanigasekara et al.), built on VL-BERT (Su et al. 2020)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import ModelOutput

from .base_model import SemanticVLBertPreTrainedModel
from .configuration_semvlbert import SemanticVLBertConfig
from .losses import MASKED, POSITIVE_IOU, attribute_loss, grounding_loss, listwise_loss
from .open_vocabulary import Phrases, Shortlist
from .regions import Regions, label_means, same_labels


@dataclass
class SemanticVLBertGroundingOutput(ModelOutput):
    """For P phrases, I images and N candidates.

    Args:
        loss: Eq. 6, when `labels` are given.
        logits: (P, N). The sigmoid is the probability that a box fits the phrase. Padding is -10,000, and so
            is a detected box that is off the shortlist or a duplicate of a better one.
        pred_boxes: (P, 4), the best candidate in xyxy pixels.
        boxes, box_mask: (P, N, 4) and (P, N), each phrase's candidates as they were given.
        attribute_logits: (P, N, attributes), in the order of `config.attributes`.
        spatial_attentions: (I, N, K, roi_size, roi_size), eq. 1.
        channel_attentions: (I, N, K, channels), eq. 3.
        hidden_states, attentions: The transformer's, on request. With a shortlist, they cover its boxes in order.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    pred_boxes: Tensor | None = None
    boxes: Tensor | None = None
    box_mask: Tensor | None = None
    attribute_logits: Tensor | None = None
    spatial_attentions: Tensor | None = None
    channel_attentions: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None
    attentions: tuple[Tensor, ...] | None = None


class _Scores(NamedTuple):
    """Of the boxes that the transformer read: all, or the shortlist's."""

    logits: Tensor
    states: Tensor
    stream: BaseModelOutput
    shortlist: Shortlist | None


class SemanticVLBertForGrounding(SemanticVLBertPreTrainedModel):
    """Scores each candidate box of an image against a phrase."""

    def __init__(self, config: SemanticVLBertConfig) -> None:
        super().__init__(config)
        hidden = config.text_config.hidden_size
        self.box_head = nn.Sequential(nn.Linear(hidden, hidden), nn.GELU(), nn.Linear(hidden, 1))
        self.attribute_head = nn.Linear(hidden, len(config.attributes)) if config.attribute_loss_weight else None
        self.post_init()

    def _shortlist(self, regions: Regions, phrases: Phrases, wanted: Tensor | None) -> Shortlist:
        encoder, words = self.region_encoder, self.get_input_embeddings()(phrases.input_ids)
        assert self.open_vocabulary is not None and encoder.layout_encoder is not None
        center = encoder.backbone.get_parameter("classes.weight").mean(0)
        shortlist = self.open_vocabulary(regions, phrases, words, center, wanted)
        boxes, ranks = shortlist.regions.layout.split([4, 8], -1)
        bias = encoder.layout_encoder.pair_bias(boxes, ranks, same_labels(label_means(shortlist.regions.tag_embeds)))
        return shortlist._replace(regions=shortlist.regions._replace(pair_bias=bias))

    def _score(self, regions: Regions, phrases: Phrases, wanted: Tensor | None = None, **options: Any) -> _Scores:
        length, shortlist = phrases.input_ids.shape[1], None
        if self.open_vocabulary is not None:
            shortlist = self._shortlist(regions, phrases, wanted)
            regions, terms = shortlist.regions, self.open_vocabulary.matcher.terms(shortlist.matches)
            options |= {"matches": shortlist.matches, "match_terms": terms}
        stream = self.transformer(regions, phrases.input_ids, phrases.attention_mask, **options)
        states = self.candidate_states(stream.last_hidden_state, length)
        logits = self.box_head(states)[..., 0].float()
        if shortlist is not None and self.open_vocabulary is not None:
            words = stream.last_hidden_state[:, :length]
            logits = logits + self.open_vocabulary.direct_score(words, shortlist.name_features, shortlist.named)
        mask = regions.mask[:, int(self.config.use_image_box) :]
        return _Scores(logits.masked_fill(~mask, MASKED), states, stream, shortlist)

    def _answer_logits(self, scores: _Scores) -> Tensor:
        if (shortlist := scores.shortlist) is None:
            return scores.logits
        logits = shortlist.with_offset(scores.logits, *self.config.logit_offsets)
        return shortlist.spread(shortlist.without_duplicates(logits, self.config.answer_nms_iou), MASKED)

    def _attribute_logits(self, scores: _Scores) -> Tensor | None:
        if self.attribute_head is None:
            return None
        logits = self.attribute_head(scores.states)
        return logits if scores.shortlist is None else scores.shortlist.spread(logits, 0)

    def score_regions(
        self,
        regions: Regions,
        input_ids: Tensor,
        attention_mask: Tensor,
        name_embeds: Tensor | None = None,
        word_features: Tensor | None = None,
        phrase_states: Tensor | None = None,
    ) -> Tensor:
        """Logits (P, N) of P phrases on encoded images: one image for all the phrases, or one each."""
        phrases = Phrases(input_ids, attention_mask, name_embeds, word_features, phrase_states)
        return self._answer_logits(self._score(regions, phrases))

    def _loss(self, scores: _Scores, labels: Tensor, attribute_labels: Tensor | None) -> Tensor:
        config, losses = self.config, torch.zeros_like(scores.logits[:, 0])
        if (shortlist := scores.shortlist) is not None:
            proposed = shortlist.scores.masked_fill(labels < 0, MASKED)
            losses = losses + 0.3 * listwise_loss(proposed, (labels > POSITIVE_IOU) & (proposed > MASKED))
            labels = labels.gather(1, shortlist.kept)
        judged = (scores.logits > MASKED) & (labels >= 0)
        logits, positives = scores.logits.masked_fill(~judged, MASKED), (labels > POSITIVE_IOU) & judged
        losses = losses + config.grounding_loss_weight * grounding_loss(logits, positives, judged)
        if config.listwise_loss_weight:
            losses = losses + config.listwise_loss_weight * listwise_loss(logits, positives)
        if self.attribute_head is not None and attribute_labels is not None:
            target = scores.states.take_along_dim((labels * positives).argmax(1)[:, None, None], 1)[:, 0]
            of_target = attribute_loss(self.attribute_head(target).float(), attribute_labels)
            losses = losses + config.attribute_loss_weight * of_target * positives.any(1)
        return losses.mean()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        boxes: Tensor,
        box_mask: Tensor,
        name_embeds: Tensor | None = None,
        word_features: Tensor | None = None,
        image_index: Tensor | None = None,
        labels: Tensor | None = None,
        attribute_labels: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
        **images: Tensor,
    ) -> SemanticVLBertGroundingOutput | tuple[Tensor, ...]:
        """`boxes`, `box_mask` and `images` are the arguments of `encode_regions`.

        Args:
            input_ids, attention_mask, name_embeds, word_features: The phrases, as in `Phrases`.
            image_index: (P,), each phrase's image. By default phrase i goes with image i.
            labels: (P, N), each candidate's best IoU with a target, or simply 1 for targets and 0 for the rest.
                A candidate with a negative label is left out of the loss.
            attribute_labels: (P, attributes), 1 where the phrase has that entry of `config.attributes`.
        """
        if image_index is None:
            image_index = torch.arange(len(input_ids), device=input_ids.device)
        encoded, boxes, wanted = self.encode_regions(boxes, box_mask, **images), boxes[image_index], None
        if labels is not None and self.training:
            wanted = F.one_hot(labels.argmax(1), labels.shape[1]) * (labels > POSITIVE_IOU)
        phrases = Phrases(input_ids, attention_mask, name_embeds, word_features)
        options = {"output_attentions": output_attentions, "output_hidden_states": output_hidden_states}
        scores = self._score(encoded.of_images(image_index), phrases, wanted, **options)
        logits = self._answer_logits(scores)
        output = SemanticVLBertGroundingOutput(
            loss=None if labels is None else self._loss(scores, labels, attribute_labels),
            logits=logits,
            pred_boxes=boxes.take_along_dim(logits.argmax(1)[:, None, None], 1)[:, 0],
            boxes=boxes,
            box_mask=box_mask[image_index].bool(),
            attribute_logits=self._attribute_logits(scores),
            spatial_attentions=encoded.spatial_attentions,
            channel_attentions=encoded.channel_attentions,
            hidden_states=scores.stream.hidden_states,
            attentions=scores.stream.attentions,
        )
        return output.to_tuple() if return_dict is False else output


SemanticVLBertForGrounding.register_for_auto_class("AutoModel")
