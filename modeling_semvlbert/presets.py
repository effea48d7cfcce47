"""Named settings of the one model class, its processor and its training. The classes' defaults are `light`."""

from typing import Any, NamedTuple

ATTRIBUTE_WORDS = {
    "color": "white green blue red yellow black brown pink dark orange gray purple beige bright",
    "size": "large small tall short long",
    "relative_location": "left right top bottom middle front back closest farthest corner side last",
}
ATTRIBUTES = [f"{kind}:{word}" for kind, words in ATTRIBUTE_WORDS.items() for word in words.split()]

OWLVIT = "google/owlvit-base-patch32"
SIGLIP = "google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"  # and its commit

MINILM = {
    "hidden_size": 384,
    "intermediate_size": 1536,
    "num_attention_heads": 12,
    "num_hidden_layers": 4,
    # Drawing dropout masks takes a third of a training step on a CPU.
    "hidden_dropout_prob": 0.0,
    "attention_probs_dropout_prob": 0.0,
}


class Preset(NamedTuple):
    config: dict[str, Any]
    processor: dict[str, Any]
    training: dict[str, Any]  # defaults of train_hf.py's flags


_QUICK_TRAINING = {
    "learning_rate": 4e-4,
    "weight_decay": 0.05,
    "warmup_steps": 0.06,
    "per_device_train_batch_size": 128,
}

_OPEN = Preset(
    {
        "backbone": "siglip",
        "backbone_id": SIGLIP[0],
        "backbone_revision": SIGLIP[1],
        "image_mean": (0.5, 0.5, 0.5),
        "image_std": (0.5, 0.5, 0.5),
        "map_size": 256,
        "roi_size": 4,
        "visual_dropout": 0.1,
        "num_roles": 4,
        "num_label_layers": 6,
        "num_classes": 1240,
        "grounding_loss_weight": 8.0,
        "logit_offsets": (-0.6, -1.0, -1.2),
    },
    {
        "num_patches": 240,
        "described_patch_share": 0.65,
        "size_multiple": 16,
        "detector_id": OWLVIT,
        "detector_threshold": 0.0,
        "max_detections": None,
        "shortlist_size": 24,
        "spoken_text": True,
        "use_names": True,
    },
    _QUICK_TRAINING,
)
_VLBERT = Preset(
    {
        "text_config": {"type_vocab_size": 3},
        "text_model_id": "google-bert/bert-base-uncased",
        "text_model_revision": "86b5e0934494bd15c9632b12f734a8a67f723594",
        "freeze_word_embeddings": False,
        "backbone": "resnet101",
        "backbone_id": "timm/resnet101.a1_in1k",
        "backbone_revision": None,
        "freeze_backbone": False,
        "color_bins": 0,
        "roi_size": 14,
        "roi_samples": 1,
        "roi_aligned": False,
        "geometry_frequencies": 256,
        "use_box_corners": False,
        "use_region_mlp": False,
        "region_norm_gain": 0.0,
        "visual_dropout": 0.1,
        "geometry_dropout": 0.1,
        "use_image_box": True,
        "use_end_token": True,
        "use_spatial_attention": False,
        "use_channel_attention": False,
        "num_neighbors": 0,
        "attribute_loss_weight": 0.0,
        "use_labels": False,
        "use_geometry_bias": False,
        "listwise_loss_weight": 0.0,
        "grounding_loss_weight": 1.0,
    },
    {"longest_edge": 1000, "shortest_edge": 600, "size_multiple": 1},
    {
        "learning_rate": 1e-4,
        "weight_decay": 1e-4,
        "decay_all_parameters": True,
        "adam_epsilon": 1e-6,
        "warmup_steps": 3750,
        "num_train_epochs": 20,
        "step_batch_size": 32,
        "per_device_train_batch_size": 4,
        "per_device_eval_batch_size": 8,
        "phrases_per_view": 1,
        "add_gt_boxes": True,
    },
)
_PAPER = {
    "use_spatial_attention": True,
    "use_channel_attention": True,
    "num_neighbors": 5,
    "attribute_loss_weight": 1 / len(ATTRIBUTES),  # a mean: at 1, eq. 5's sum drowns the grounding loss
    "region_norm_gain": 0.05,  # about a word embedding's size: at VL-BERT's 0, all boxes start alike
}
_TINY_LAYERS = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
_TINY = Preset(
    {
        "text_config": {
            **MINILM,
            **_TINY_LAYERS,
            "intermediate_size": 64,
            "vocab_size": 1500,
            "max_position_embeddings": 160,
        },
        "vision_config": {**_TINY_LAYERS, "num_hidden_layers": 1, "image_size": 56, "patch_size": 7},
        "text_model_id": None,
        "text_model_revision": None,
        "backbone_id": None,
        "backbone_revision": None,
        "color_bins": 2,
        "roi_size": 3,
        "geometry_frequencies": 8,
    },
    {"longest_edge": 56, "size_multiple": 7},
    _QUICK_TRAINING,
)

PRESETS = {
    "open": _OPEN,
    "light": Preset({}, {}, _QUICK_TRAINING),
    "vlbert": _VLBERT,
    "paper": _VLBERT._replace(config=_VLBERT.config | _PAPER),
    "tiny": _TINY,
}
