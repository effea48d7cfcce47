"""Candidate boxes of any kind of thing, from OWL-ViT's vision half."""

import copy
import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.ops import box_area, box_convert, nms
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from .detector import Detections, Detector, DetectorSettings
from .images import LoadedImage
from .name_table import NameTable
from .partial_download import WEIGHTS, download_without
from .patches import fit_to_grid, patch_grid

if TYPE_CHECKING:
    from transformers import OwlViTConfig

BOXES_PER_PATCH = 0.6  # the cap on boxes when there is no max_detections
SIZE_PREFERENCE = 0.4  # logits per unit of log area, in the order of the boxes


class OwlViTNetwork(nn.Module):
    """Puts the picture in the top left of the model's grid and leaves the other patches out.

    Their positions and box biases then stay as they were trained, which does far better than interpolating them.
    """

    def __init__(self, config: "OwlViTConfig") -> None:
        from transformers.models.owlvit import modeling_owlvit

        super().__init__()
        vision: Any = copy.copy(config.vision_config)
        vision._attn_implementation = "sdpa"
        self.side = vision.image_size // vision.patch_size
        self.vision_model = modeling_owlvit.OwlViTVisionTransformer(vision)
        del self.vision_model.embeddings.position_ids  # never saved, and not needed here
        self.layer_norm = nn.LayerNorm(vision.hidden_size, eps=vision.layer_norm_eps)
        self.class_head = modeling_owlvit.OwlViTClassPredictionHead(config)
        self.box_head = modeling_owlvit.OwlViTBoxPredictionHead(config)

    def _boxes(self, tokens: Tensor, rows: int, columns: int) -> Tensor:
        x, y = (torch.arange(1, count + 1, device=tokens.device).float() for count in (columns, rows))
        cells = F.pad(torch.stack(torch.meshgrid(x, y, indexing="xy"), -1).flatten(0, 1), (0, 2), value=1) / self.side
        boxes = (self.box_head(tokens).float() + (cells + 1e-4).log() - (1e-4 - cells).log1p()).sigmoid()
        return boxes / cells[-1, :2].repeat(2)

    def forward(self, pixel_values: Tensor) -> dict[str, Tensor]:
        """Per patch, cxcywh `pred_boxes` in 0..1, and `class_embeds`: a unit embedding, its logit's scale and shift."""
        tower, head = self.vision_model, self.class_head
        patches = tower.embeddings.patch_embedding(pixel_values).permute(0, 2, 3, 1)
        rows, columns = patches.shape[1:3]
        positions = tower.embeddings.position_embedding.weight
        down, across = (torch.arange(count, device=patches.device) for count in (rows, columns))
        patches = patches.flatten(1, 2) + positions[1 + (down[:, None] * self.side + across).flatten()]
        start = (tower.embeddings.class_embedding + positions[0]).expand(len(patches), 1, -1)
        states = tower.encoder(inputs_embeds=tower.pre_layernorm(torch.cat([start, patches], 1))).last_hidden_state
        states = tower.post_layernorm(states)
        tokens = self.layer_norm(states[:, 1:] * states[:, :1])
        embeds = [
            F.normalize(head.dense0(tokens), dim=-1),
            F.elu(head.logit_scale(tokens)) + 1,
            head.logit_shift(tokens),
        ]
        return {"class_embeds": torch.cat(embeds, -1), "pred_boxes": self._boxes(tokens, rows, columns)}


class OwlViTDetector(Detector):
    """Ranks and labels its boxes by their best logit over the name table's classes."""

    lower_precision = True

    @property
    def table(self) -> NameTable:
        if self.names is None:
            raise ValueError(f"{self.source} needs a processor with a name table, such as the default checkpoint's.")
        return self.names

    def load_model(self) -> nn.Module:
        hub = {key: value for key, value in self.options.items() if key not in ("revision", "trust_remote_code")}
        folder = download_without(self.source, self.options.get("revision"), "text_model", **hub)
        with torch.device("meta"):
            model = OwlViTNetwork(cast("OwlViTConfig", self.config))
        with safe_open(Path(folder, WEIGHTS), "pt") as file:
            keys = {key.removeprefix("owlvit."): key for key in file.keys()}  # noqa: SIM118
            model.load_state_dict({key: file.get_tensor(keys[key]) for key in model.state_dict()}, assign=True)
        return model

    def pixel_values(self, image: LoadedImage, settings: DetectorSettings) -> Tensor:
        vision = self.config.vision_config
        side = vision.image_size // vision.patch_size
        grid = patch_grid(image.size, settings.num_patches or side * side, side)
        mean, std = (255 * torch.tensor(x)[:, None, None] for x in (OPENAI_CLIP_MEAN, OPENAI_CLIP_STD))
        return fit_to_grid(image.pixels, grid, vision.patch_size, "bicubic").float().sub_(mean).div_(std)[None]

    def select(self, outputs: dict[str, Tensor], size: tuple[int, int], settings: DetectorSettings) -> Detections:
        embeds, corners = (
            outputs["class_embeds"][0],
            box_convert(outputs["pred_boxes"][0], "cxcywh", "xyxy").clamp(0, 1),
        )
        logits = (embeds[:, :-2] @ self.table.class_embeds["detector"].T + embeds[:, -1:]) * embeds[:, -2:-1]
        best, classes = logits.max(1)
        kept = nms(corners, best, settings.detector_nms_iou)
        kept = kept[(corners[kept, 2:] > corners[kept, :2] + 1e-3).all(1)]
        kept = kept[best[kept].sigmoid() >= settings.detector_threshold]
        kept = kept[: settings.max_detections or round(BOXES_PER_PATCH * len(best))]
        kept = kept[
            (best[kept] + SIZE_PREFERENCE * box_area(corners[kept]).log()).argsort(descending=True, stable=True)
        ]
        labels = [self.table.names[1 + index] for index in classes[kept].tolist()]
        boxes = corners[kept].double().numpy() * (*size, *size)
        return Detections(boxes, labels, logits[kept], torch.cat([embeds[kept], best[kept, None]], 1))

    def cache_key(self, settings: DetectorSettings) -> list[Any]:
        classes = hashlib.sha256(
            self.table.tensors["detector.codes"][: self.table.num_classes].numpy().data
        ).hexdigest()
        return [*settings._replace(detector_size=None), BOXES_PER_PATCH, SIZE_PREFERENCE, classes]
