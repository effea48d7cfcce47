"""Starting weights of the transformer and the backbone, from their own Hub repositories or folders."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from safetensors.torch import load_file
from torch import nn
from transformers import AutoTokenizer, BertForMaskedLM, BertModel, Dinov2Model
from transformers.utils import cached_file, logging

from .configuration_semvlbert import SemanticVLBertConfig


@contextmanager
def _fetching(source: str) -> Iterator[None]:
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # the loading report would list the heads that we drop on purpose
    try:
        yield
    except OSError as error:
        raise OSError(
            f"Cannot load {source}. Download it once with a network: hf download {source}. {error}"
        ) from error
    finally:
        logging.set_verbosity(verbosity)


def _weights(model_class: Any, source: str, **kwargs: Any) -> dict[str, Any]:
    """Only the weights that `source` really has."""
    with _fetching(source):
        model, report = model_class.from_pretrained(source, output_loading_info=True, **kwargs)
    return {key: value for key, value in model.state_dict().items() if key not in report["missing_keys"]}


def _load(module: nn.Module, weights: dict[str, Any], source: str) -> None:
    try:
        missing = module.load_state_dict(weights, strict=False).missing_keys
    except RuntimeError as error:
        raise ValueError(f"The weights of {source} do not fit this config: {str(error)[:300]}") from error
    if missing:
        raise ValueError(f"The weights of {source} do not fit this config: they lack {missing[0]}.")


def load_components(config: SemanticVLBertConfig, bert: BertModel, backbone: nn.Module, **hub: Any) -> None:
    """Fill `bert` (its first layers, if it is shallower than the source) and `backbone` in place."""
    if source := config.text_model_id:
        weights = _weights(BertModel, source, revision=config.text_model_revision, add_pooling_layer=False, **hub)
        key = "embeddings.token_type_embeddings.weight"
        segments = bert.state_dict()[key].clone()  # VL-BERT's third segment keeps its random start
        if key in weights and weights[key].shape[1:] == segments.shape[1:]:
            segments[: len(weights[key])] = weights[key]
        _load(bert, {**weights, key: segments}, source)
    if source := config.backbone_id:
        if config.backbone == "dinov2":
            weights = _weights(Dinov2Model, source, revision=config.backbone_revision, **hub)
        else:
            with _fetching(source):
                weights = load_file(
                    str(cached_file(source, "model.safetensors", revision=config.backbone_revision, **hub))
                )
        _load(backbone, weights, source)
    for name in ("text_model_id", "backbone_id"):
        if os.path.isdir(getattr(config, name) or ""):
            setattr(config, name, None)  # a local path must not be published with the config


def load_word_head(head: nn.Module, source: str, **hub: Any) -> None:
    """Fill in BERT's masked-word head, where the text model was saved with one."""
    weights = _weights(BertForMaskedLM, source, **hub)
    head.load_state_dict({key.removeprefix("cls.predictions."): value for key, value in weights.items()}, strict=False)


def load_tokenizer(config: SemanticVLBertConfig, **hub: Any) -> Any:
    with _fetching(source := str(config.text_model_id)):
        return AutoTokenizer.from_pretrained(
            source, revision=config.text_model_revision, trust_remote_code=False, **hub
        )
