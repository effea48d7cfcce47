"""The model card, from a checkpoint's config and the results of the run that made it."""

import html
import re
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

COCO_SETS = {"refcoco": "RefCOCO", "refcoco+": "RefCOCO+", "refcocog": "RefCOCOg"}
LICENCES = {
    "sentence-transformers/all-MiniLM-L6-v2": "Apache-2.0",
    "google-bert/bert-base-uncased": "Apache-2.0",
    "facebook/dinov2-small": "Apache-2.0",
    "facebook/detr-resnet-50": "Apache-2.0",
}
USAGE = """```python
from transformers import pipeline

pipe = pipeline("visual-grounding", model="{repo_id}", trust_remote_code=True)
print(pipe("photo.jpg", "the person on the left"))
```"""
COCO_CREDIT = (
    "RefCOCO's expressions are by the ReferItGame's players (Kazemzadeh et al. 2014; Yu et al. 2016), and the boxes by "
    "COCO's annotators (Lin et al. 2014). The photographs belong to their Flickr owners, each under its own licence."
)
LIMITS = [
    "It chooses among candidate boxes: yours, or else the detector's. It cannot find what the detector misses.",
    "It reads English, and no text inside the picture: pass titles as labels.",
    "It repeats how its training phrases describe people. Do not use it to identify people or to decide about them.",
]


def _text(value: Any) -> str:
    """Users' words as Markdown that shows them as they are."""
    return re.sub(r"[\\`*_\[\]|$~{}]", lambda m: f"&#{ord(m[0])};", html.escape(" ".join(str(value).split()), False))


def _scores(results: dict[str, Any]) -> list[tuple[str, str, str, dict[str, Any]]]:
    """Data set, split, kind of boxes and scores."""
    rows = []
    for name, scores in results.get("evaluation", {}).items():
        *dataset, split, boxes = name.rsplit("_", 2)
        rows.append((dataset[0] if dataset else "own data", split, "given" if boxes == "gt" else boxes, scores))
    return rows


def _results_section(results: dict[str, Any]) -> list[str]:
    if not (rows := _scores(results)):
        return ["This checkpoint has not been evaluated."]
    table = ["| Data | Split | Boxes | Phrases | Accuracy at IoU 0.5 |", "|---|---|---|---|---|"]
    for dataset, split, boxes, scores in rows:
        cells = [_text(COCO_SETS.get(dataset, dataset)), _text(split), boxes, f"{scores['phrases']:,}"]
        table.append(f"| {' | '.join(cells)} | {100 * scores['accuracy']:.1f}% |")
    notes = ["Measured by the training script's own evaluation."]
    if any(scores["partial"] for *_, scores in rows):
        notes.append("Only part of a split may have been scored, so these are not comparable with published figures.")
    if any(dataset in COCO_SETS and boxes == "detected" for dataset, _, boxes, _ in rows):
        notes.append("A detector trained on COCO has seen these photographs, which makes its rows optimistic.")
    return ["\n".join(table), " ".join(notes)]


def _training_section(training: dict[str, Any]) -> list[str]:
    if not training:
        return ["No record of its training was saved with this checkpoint."]
    sources = [_text(COCO_SETS.get(name, name)) for name in training["datasets"]]
    sources += ["the publisher's own data"] * training["own_data"] + ["synthetic data"] * training["synthetic_data"]
    from_default = training["started_from"] == "default"
    start = "semvlbert's default checkpoint" if from_default else _text(training["started_from"])
    summary = (
        f"Trained for {training['task']} on {', '.join(sources)}, starting from {start}: "
        f"{training['steps']:,} steps of {training['batch_size']} phrases ({training['epochs']:g} epochs), "
        f"at a peak learning rate of {training['learning_rate']:g}."
    )
    from_coco = set(training["datasets"]) & set(COCO_SETS) or from_default
    return [summary, *([COCO_CREDIT] if from_coco else [])]


def make_card(
    repo_id: str, config: Any, detector_id: str, results: dict[str, Any], license: str = "apache-2.0"
) -> ModelCard:
    name, training = repo_id.split("/")[-1], results.get("training", {})
    bases = [source for source in (config.text_model_id, config.backbone_id) if source]
    metrics = [
        EvalResult(
            task_type="visual-grounding",
            dataset_type=dataset,
            dataset_name=COCO_SETS.get(dataset, dataset) + (" (subset)" if scores["partial"] else ""),
            dataset_split=split,
            dataset_config=f"{boxes} boxes",
            metric_type="accuracy",
            metric_name=f"Accuracy at IoU 0.5 on {scores['phrases']} phrases",
            metric_value=round(100 * scores["accuracy"], 2),
        )
        for dataset, split, boxes, scores in _scores(results)
    ]
    data = ModelCardData(
        language="en",
        license=license,
        library_name="transformers",
        pipeline_tag="zero-shot-object-detection",  # the Hub's nearest task
        tags=["visual-grounding", "referring-expression-comprehension", "semvlbert"],
        base_model=bases or None,
        datasets=[dataset for dataset in training.get("datasets", []) if dataset not in COCO_SETS] or None,
        model_name=name,
        eval_results=metrics or None,
    )
    parts = [f"- {_text(source)}: {LICENCES.get(source, 'see its own licence')}" for source in [*bases, detector_id]]
    sections = [
        f"# {_text(name)}",
        "A Semantic VL-BERT model: given an image and a phrase, it returns the box meant, in xyxy pixels.",
        *("## Use", "It needs transformers, torch, torchvision and timm.", USAGE.format(repo_id=repo_id)),
        *("## Results", *_results_section(results)),
        *("## Training", *_training_section(training)),
        *("## Limits", "\n".join(f"- {limit}" for limit in LIMITS)),
        *(
            "## Licences",
            f"The code is Apache-2.0, and these weights are {_text(license)}. It builds on:",
            "\n".join(parts),
        ),
    ]
    return ModelCard(f"---\n{data.to_yaml()}\n---\n\n" + "\n\n".join(sections) + "\n")
