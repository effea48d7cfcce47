"""`semvlbert.pipeline`, and loading a whole checkpoint for it."""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from ..configuration_semvlbert import SemanticVLBertConfig
from ..modeling_pretraining import SemanticVLBertForPreTraining
from ..modeling_semvlbert import SemanticVLBertForGrounding
from ..pipeline_semvlbert import VisualGroundingPipeline
from ..processing import SemanticVLBertProcessor
from .default import resolve_checkpoint

HUB_OPTIONS = {"revision", "token", "cache_dir", "local_files_only"}


def load_checkpoint(
    name: str | Path | None,
    dtype: Any = "float32",
    trust_remote_code: bool = False,
    pretraining: bool = False,
    **hub: Any,
) -> tuple[Any, SemanticVLBertProcessor]:
    """A model and its processor. Unlike `from_pretrained`, it refuses to leave any weight at random."""
    source = resolve_checkpoint(name, **hub)
    config = SemanticVLBertConfig.from_pretrained(source, **hub)
    model_class: Any = SemanticVLBertForGrounding
    if config.architectures == ["SemanticVLBertForPreTraining"]:
        if not pretraining:
            raise ValueError(f"{source} is only pre-trained. Train it for grounding with --model_name_or_path.")
        model_class = SemanticVLBertForPreTraining
    try:
        model, report = model_class.from_pretrained(source, dtype=dtype, output_loading_info=True, **hub)
    except (SafetensorError, RuntimeError) as error:
        raise OSError(f"The weights of {source} cannot be read: {error}") from error
    if report["missing_keys"]:
        raise ValueError(f"{source} is not a whole checkpoint: it lacks {min(report['missing_keys'])}.")
    return model, SemanticVLBertProcessor.from_pretrained(source, trust_detector_code=trust_remote_code, **hub)


def pipeline(
    model: str | Path | None = None,
    device: Any = None,
    backend: str = "torch",
    dtype: Any = "float32",
    trust_remote_code: bool = False,
    **options: Any,
) -> VisualGroundingPipeline:
    """A visual grounding pipeline.

    Args:
        model: A checkpoint's folder or Hub id. By default, the checkpoint that ships with the package.
        device, dtype: As for `transformers.pipeline`.
        backend: `"torch"`, or `"onnx"` for ONNX Runtime on the CPU, which needs the `onnx` extra.
        trust_remote_code: Let the detector that the checkpoint names run its own code.
        options: `revision`, `token`, `cache_dir` and `local_files_only` for the Hub; defaults for `top_k`,
            `threshold` and `batch_size`.
    """
    known = HUB_OPTIONS | {"top_k", "threshold", "batch_size"}
    if unknown := sorted(set(options) - known):
        raise ValueError(f"Unknown pipeline options: {', '.join(unknown)}.")
    hub = {key: options.pop(key) for key in HUB_OPTIONS & set(options)}
    pipeline_class: Any = VisualGroundingPipeline
    if backend == "onnx":
        if str(device) not in ("None", "cpu", "-1") or "float32" not in str(dtype):
            raise ValueError("The onnx backend runs on the CPU, from float32 weights. Use the torch backend otherwise.")
        from .onnx_backend import OnnxPipeline

        pipeline_class, device = OnnxPipeline, "cpu"
        options["hub"] = hub
    elif backend != "torch":
        raise ValueError(f"backend must be 'torch' or 'onnx', got {backend!r}.")
    if isinstance(device, str):
        try:
            torch.empty(0, device=device)
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"Cannot use the device {device!r}: {error}") from error
    network, processor = load_checkpoint(model, dtype, trust_remote_code, **hub)
    return pipeline_class(network, processor=processor, task="visual-grounding", device=device, **options)
