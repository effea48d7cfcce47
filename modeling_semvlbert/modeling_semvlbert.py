"""Semantic VL-BERT (Wanigasekara et al.), built on VL-BERT (Su et al. 2020)."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput

from .components import load_components
from .configuration_semvlbert import SemanticVLBertConfig
from .label_attention import NUM_GATES, LabelAttention
from .losses import POSITIVE_IOU, attribute_loss, grounding_loss, listwise_loss
from .region_encoder import RegionEncoder, Regions
from .single_stream import MASKED, SingleStream


@dataclass
class SemanticVLBertGroundingOutput(ModelOutput):
    """For P phrases, I images and N candidates.

    Args:
        loss: Eq. 6, when `labels` are given.
        logits: (P, N). The sigmoid is the probability that a box is the one meant; padding is -10,000.
        pred_boxes: (P, 4), the best candidate in xyxy pixels.
        boxes, box_mask: (P, N, 4) and (P, N), each phrase's candidates as they were given.
        attribute_logits: (P, N, attributes), in the order of `config.attributes`.
        spatial_attentions: (I, N, K, roi_size, roi_size), eq. 1.
        channel_attentions: (I, N, K, channels), eq. 3.
        hidden_states, attentions: The transformer's, on request.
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


class SemanticVLBertPreTrainedModel(PreTrainedModel):
    """What grounding and pre-training share: the region encoder, the transformer and their initialisation."""

    config: SemanticVLBertConfig
    config_class = SemanticVLBertConfig
    base_model_prefix = "semvlbert"
    input_modalities = ["image", "text"]
    accepts_loss_kwargs = False  # the loss is a plain mean, which the Trainer must divide when it accumulates
    _supports_sdpa = True
    _no_split_modules = ["RegionEncoder", "SingleStream"]

    def __init__(self, config: SemanticVLBertConfig) -> None:
        super().__init__(config)
        self.region_encoder = RegionEncoder(config)
        self.transformer = SingleStream(config)

    def post_init(self) -> None:
        super().post_init()
        self.train()  # freezes what the config says

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Linear | nn.Conv2d):
            init.xavier_uniform_(module.weight)
            if module.bias is not None:
                init.zeros_(module.bias)
        elif isinstance(module, nn.LayerNorm) and module in self.region_encoder.children():
            # The whole image is added to every word, and would drown them at any other start.
            init.constant_(module.weight, self.config.region_norm_gain * (module is self.region_encoder.region_norm))
            init.zeros_(module.bias)
        elif isinstance(module, LabelAttention):
            init.copy_(module.thresholds, torch.linspace(0.2, 0.8, NUM_GATES))
        else:
            super()._init_weights(module)

    @classmethod
    def from_components(cls, config: SemanticVLBertConfig, **hub: Any) -> Self:
        """A model to train: the pretrained text model and backbone that `config` names, and the rest at random."""
        model = cls(config)
        load_components(config, model.transformer.bert, model.region_encoder.backbone.model, **hub)
        return model

    def get_input_embeddings(self) -> nn.Module:
        return self.transformer.bert.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.transformer.bert.set_input_embeddings(value)

    def encode_regions(
        self,
        boxes: Tensor,
        box_mask: Tensor,
        image_sizes: Tensor,
        tag_ids: Tensor,
        neighbor_index: Tensor,
        neighbor_offsets: Tensor,
        pixel_sizes: Tensor,
        pixel_values: Tensor | None = None,
        feature_maps: Tensor | None = None,
    ) -> Regions:
        """Encode I images once, for any number of phrases. The processor makes these arguments.

        Args:
            boxes, box_mask: (I, N, 4) xyxy pixels of the original image, and (I, N), false for padding.
            image_sizes: (I, 2), the original height and width.
            tag_ids: (I, N, L), each box's label as token ids, padded with 0.
            neighbor_index, neighbor_offsets: (I, N, j), -1 for none, and eq. 4's (I, N, j, 4).
            pixel_sizes: (I, 2), each resized image's height and width before padding.
            pixel_values: (I, 3, H, W), RGB in 0..1. With fewer than I images, the rest are boxes without a picture.
            feature_maps: The backbone's output, (I, h, w, channels), in place of `pixel_values`.
        """
        if feature_maps is None:
            if pixel_values is None:
                raise ValueError("Pass pixel_values or feature_maps.")
            feature_maps = self.region_encoder.feature_maps(pixel_values, pixel_sizes)
        fractions = (boxes.float() / image_sizes.flip(1).repeat(1, 2)[:, None]).clamp(0, 1)
        tag_embeds = self.transformer.embed_tags(tag_ids if self.config.use_labels else tag_ids[..., :1] * 0)
        return self.region_encoder(
            feature_maps, pixel_sizes, fractions, box_mask.bool(), tag_embeds, neighbor_index, neighbor_offsets
        )

    def candidate_states(self, sequence: Tensor, text_length: int) -> Tensor:
        """Cut the candidates out of the transformer's output: (P, L, hidden) -> (P, N, hidden)."""
        return sequence[:, text_length + int(self.config.use_image_box) : -1 if self.config.use_end_token else None]


def select_images(regions: Regions, image_index: Tensor) -> Regions:
    """One row of `regions` for each phrase, without the attention maps."""
    used = regions._replace(spatial_attentions=None, channel_attentions=None)
    return Regions._make(x if x is None else x.index_select(0, image_index) for x in used)


class SemanticVLBertForGrounding(SemanticVLBertPreTrainedModel):
    """Scores each candidate box of an image against a phrase."""

    def __init__(self, config: SemanticVLBertConfig) -> None:
        super().__init__(config)
        hidden = config.text_config.hidden_size
        self.box_head = nn.Sequential(nn.Linear(hidden, hidden), nn.GELU(), nn.Linear(hidden, 1))
        self.attribute_head = nn.Linear(hidden, len(config.attributes)) if config.attribute_loss_weight else None
        self.post_init()

    def score_regions(self, regions: Regions, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Logits (P, N) of P phrases on encoded images: one image for all the phrases, or one each."""
        sequence = self.transformer(regions, input_ids, attention_mask).last_hidden_state
        return self._logits(self.candidate_states(sequence, input_ids.shape[1]), regions)

    def _logits(self, states: Tensor, regions: Regions) -> Tensor:
        return (
            self.box_head(states)[..., 0]
            .float()
            .masked_fill(~regions.mask[:, int(self.config.use_image_box) :], MASKED)
        )

    def _loss(self, output: Any, ious: Tensor, attribute_labels: Tensor | None) -> Tensor:
        config, positives = self.config, (ious > POSITIVE_IOU) & output.box_mask
        losses = config.grounding_loss_weight * grounding_loss(output.logits, positives, output.box_mask)
        if config.listwise_loss_weight:
            losses = losses + config.listwise_loss_weight * listwise_loss(output.logits, positives)
        if output.attribute_logits is not None and attribute_labels is not None:
            target = (ious * positives).argmax(1)[:, None, None]
            at_target = output.attribute_logits.take_along_dim(target, 1)[:, 0].float()
            losses = losses + config.attribute_loss_weight * attribute_loss(
                at_target, attribute_labels
            ) * positives.any(1)
        return losses.mean()

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        boxes: Tensor,
        box_mask: Tensor,
        image_sizes: Tensor,
        tag_ids: Tensor,
        neighbor_index: Tensor,
        neighbor_offsets: Tensor,
        pixel_sizes: Tensor,
        pixel_values: Tensor | None = None,
        feature_maps: Tensor | None = None,
        image_index: Tensor | None = None,
        labels: Tensor | None = None,
        attribute_labels: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool | None = None,
    ) -> SemanticVLBertGroundingOutput | tuple[Tensor, ...]:
        """See `encode_regions` for the images' arguments.

        Args:
            input_ids, attention_mask: (P, T), the phrases.
            image_index: (P,), each phrase's image. By default phrase i goes with image i.
            labels: (P, N), each candidate's IoU with the target, or simply 1 for the target and 0 for the rest.
            attribute_labels: (P, attributes), 1 where the phrase has that entry of `config.attributes`.
        """
        if image_index is None:
            image_index = torch.arange(len(input_ids), device=input_ids.device)
        encoded = self.encode_regions(
            boxes,
            box_mask,
            image_sizes,
            tag_ids,
            neighbor_index,
            neighbor_offsets,
            pixel_sizes,
            pixel_values,
            feature_maps,
        )
        regions, boxes = select_images(encoded, image_index), boxes[image_index]
        stream = self.transformer(
            regions,
            input_ids,
            attention_mask,
            output_attentions=output_attentions,
            output_hidden_states=output_hidden_states,
        )
        states = self.candidate_states(stream.last_hidden_state, input_ids.shape[1])
        logits = self._logits(states, regions)
        output = SemanticVLBertGroundingOutput(
            logits=logits,
            pred_boxes=boxes.take_along_dim(logits.argmax(1)[:, None, None], 1)[:, 0],
            boxes=boxes,
            box_mask=box_mask[image_index].bool(),
            attribute_logits=None if self.attribute_head is None else self.attribute_head(states),
            spatial_attentions=encoded.spatial_attentions,
            channel_attentions=encoded.channel_attentions,
            hidden_states=stream.hidden_states,
            attentions=stream.attentions,
        )
        if labels is not None:
            output = SemanticVLBertGroundingOutput(loss=self._loss(output, labels, attribute_labels), **output)
        return output.to_tuple() if return_dict is False else output


SemanticVLBertForGrounding.register_for_auto_class("AutoModel")
