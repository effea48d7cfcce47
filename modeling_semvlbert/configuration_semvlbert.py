"""Configuration of Semantic VL-BERT."""

import copy
from typing import TYPE_CHECKING, Any

from transformers import AutoConfig, BertConfig, PreTrainedConfig

from .backbones import backbone_class
from .presets import ATTRIBUTES, MINILM, PRESETS

if TYPE_CHECKING:  # save_pretrained follows imports, so this keeps the pipeline's file beside the config
    from .pipeline_semvlbert import VisualGroundingPipeline  # noqa: F401

FORMAT_VERSION = 2
PIPELINES = {"visual-grounding": {"impl": "pipeline_semvlbert.VisualGroundingPipeline", "pt": ["AutoModel"]}}


class SemanticVLBertConfig(PreTrainedConfig):
    """Settings of a Semantic VL-BERT model. The defaults are the `light` preset; see `from_preset`.

    Args:
        format_version: Layout of the checkpoint. A newer one than this code knows is refused.
        text_config: The single-stream transformer, a `BertConfig`.
        text_model_id, text_model_revision, backbone_id, backbone_revision: Where `from_components` finds the
            starting weights. Loading a saved checkpoint never reads them.
        backbone: `"siglip"` or `"dinov2"`, described by `vision_config`, or the name of a timm ResNet.
        caffe_strides: Put a ResNet stage's stride on its first 1x1 convolution, as VL-BERT's weights expect.
        color_bins: Bins per channel of the colour histogram that joins each patch token; 0 for none.
        map_size: Channels of a learned projection of the feature map, colours included; 0 for no projection.
        roi_size, roi_samples, roi_aligned: RoIAlign's output side, samples per bin side and half-pixel shift.
        geometry_frequencies, use_box_corners: Sine embedding of a box's centre and size, and of its corners.
        use_region_mlp: End the region vector with GELU and a linear layer, in place of VL-BERT's ReLU.
        region_norm_gain: Starting gain of the layer norm on region vectors.
        use_image_box: Add the whole image as a context region, and as every word's visual term.
        use_spatial_attention, use_channel_attention, num_groups: Eq. 1-2, eq. 3, and their K.
        num_neighbors, offset_scale: Eq. 4's j (0 for none), and its divisor: `"image"` or `"neighbor"`.
        attributes, attribute_loss_weight: Eq. 5's classes and its lambda (0 for no attribute head).
        grounding_loss_weight, listwise_loss_weight: Weights of eq. 6's binary loss and of a softmax over boxes.
        use_labels: Read a free-text label for each box.
        use_geometry_bias: Bias attention by each pair of boxes' geometry, and embed each box's rank in the layout.
        num_roles: How many roles words take in passing their matches to the boxes; 0 for a closed vocabulary.
        num_classes, detector_embed_size: The number of the name table's classes, and the size of the detector's
            text-aligned embeddings.
        num_label_layers: Depth of the frozen text model that reads labels in order.
        word_feature_size, tag_feature_size: Sizes of the processor's `word_features` and `tag_features`.
        answer_nms_iou: A detected box that overlaps a better answer by more than this is no answer of its own.
        logit_offsets: Added to the answers' logits, and not to the loss's, where the boxes are given without labels,
            given with labels, or detected. Below 0, they allow for more phrases that name nothing than in training.
        num_region_classes: Size of the masked-region head. Pre-training only.
    """

    model_type = "semvlbert"
    sub_configs = {"text_config": BertConfig, "vision_config": AutoConfig}
    keys_to_ignore_at_inference = ["boxes", "box_mask", "spatial_attentions", "channel_attentions"]

    format_version: int = FORMAT_VERSION
    text_config: Any = None
    text_model_id: str | None = "sentence-transformers/all-MiniLM-L6-v2"
    text_model_revision: str | None = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    freeze_word_embeddings: bool = True

    backbone: str = "dinov2"
    vision_config: Any = None
    backbone_id: str | None = "facebook/dinov2-small"
    backbone_revision: str | None = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
    freeze_backbone: bool = True
    caffe_strides: bool = False
    image_mean: Any = (0.485, 0.456, 0.406)
    image_std: Any = (0.229, 0.224, 0.225)
    color_bins: int = 4
    map_size: int = 0

    roi_size: int = 7
    roi_samples: int = 2
    roi_aligned: bool = True
    geometry_frequencies: int = 16
    use_box_corners: bool = True
    use_region_mlp: bool = True
    region_norm_gain: float = 0.4
    visual_dropout: float = 0.2
    geometry_dropout: float = 0.0
    use_image_box: bool = False
    use_end_token: bool = False

    use_spatial_attention: bool = True
    use_channel_attention: bool = True
    num_groups: int = 3
    num_neighbors: int = 5
    offset_scale: str = "image"
    attributes: Any = tuple(ATTRIBUTES)
    attribute_loss_weight: float = 0.1

    use_labels: bool = True
    use_geometry_bias: bool = True
    grounding_loss_weight: float = 4.0
    listwise_loss_weight: float = 1.0
    num_region_classes: int = 0

    num_roles: int = 0
    num_classes: int = 0
    detector_embed_size: int = 512
    num_label_layers: int = 0
    word_feature_size: int = 25
    tag_feature_size: int = 17
    answer_nms_iou: float = 0.5
    logit_offsets: Any = (0.0, 0.0, 0.0)

    def __post_init__(self, **kwargs: Any) -> None:
        self._check()
        self.format_version = FORMAT_VERSION  # what format 1 lacks has defaults that leave it as it was
        if not isinstance(self.text_config, PreTrainedConfig):
            self.text_config = BertConfig(**(self.text_config or MINILM))
        if not isinstance(self.vision_config, PreTrainedConfig):
            self.vision_config = backbone_class(self.backbone).vision_config(self.vision_config)
        # Lists, so that a config equals itself after a trip through JSON.
        self.image_mean, self.image_std = list(self.image_mean), list(self.image_std)
        self.attributes, self.logit_offsets = list(self.attributes), list(self.logit_offsets)
        kwargs["custom_pipelines"] = copy.deepcopy(PIPELINES)
        super().__post_init__(**kwargs)

    def _check(self) -> None:
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This checkpoint has format version {self.format_version}, and this semvlbert reads up to "
                f"version {FORMAT_VERSION}. Upgrade semvlbert."
            )
        backbone_class(self.backbone)
        needed = self.num_classes, self.num_label_layers, self.use_labels, self.use_geometry_bias
        if self.num_roles and (not all(needed) or self.use_image_box):
            raise ValueError("num_roles needs the open preset's classes, labels and geometry bias, and no image box.")
        if self.offset_scale not in ("image", "neighbor"):
            raise ValueError(f"offset_scale must be 'image' or 'neighbor', got {self.offset_scale!r}.")
        if self.use_channel_attention and not self.use_spatial_attention:
            raise ValueError("Channel attention gates the spatial groups, so it needs use_spatial_attention=True.")

    @classmethod
    def get_config_dict(cls, pretrained_model_name_or_path: Any, **kwargs: Any) -> tuple[dict[str, Any], Any]:
        """As usual, but another kind of model is refused. With transformers' warning, its weights would be random."""
        settings, kwargs = super().get_config_dict(pretrained_model_name_or_path, **kwargs)
        if (found := settings.get("model_type")) != cls.model_type:
            raise ValueError(
                f"{pretrained_model_name_or_path} is not a Semantic VL-BERT checkpoint: its model_type is {found!r}."
            )
        return settings, kwargs

    @classmethod
    def from_preset(cls, name: str, **overrides: Any) -> "SemanticVLBertConfig":
        """The `open`, `light`, `paper`, `vlbert` or `tiny` preset, with `overrides` as in `with_changes`."""
        if name not in PRESETS:
            raise ValueError(f"Unknown preset {name!r}. Choose from {', '.join(PRESETS)}.")
        return cls(**copy.deepcopy(PRESETS[name].config)).with_changes(**overrides)

    def with_changes(self, **changes: Any) -> "SemanticVLBertConfig":
        """A checked copy with some settings changed. A dict for a sub-config changes only the keys it has."""
        settings = self.to_dict()
        if unknown := sorted(set(changes) - set(settings)):
            raise ValueError(f"Unknown config settings: {', '.join(unknown)}.")
        if changes.get("backbone", self.backbone) != self.backbone:
            settings["vision_config"] = None
        for key, value in changes.items():
            merged = key in self.sub_configs and isinstance(value, dict)
            settings[key] = {**(settings[key] or {}), **value} if merged else value
        return type(self).from_dict(settings)


SemanticVLBertConfig.register_for_auto_class()
