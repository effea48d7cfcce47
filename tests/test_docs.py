"""Runs the manual's Python snippets and the worked example, and checks its other commands and its links."""

import re
import shlex

import pytest
import torch
from support import ROOT, python

import semvlbert
from semvlbert.hub.demo import sample_photograph
from semvlbert.training.arguments import parse_arguments
from semvlbert_cli import build_parser

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(code):
    return [shlex.split(line, comments=True) for line in code.replace("\\\n", " ").splitlines() if line.strip()]


@pytest.mark.parametrize("page", [x for x in PAGES if "python" in dict(blocks(x))], ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sample_photograph("coffee.png").save("photo.jpg")
    names = {}
    for language, code in blocks(page):
        if language == "python" and "push_to_hub" not in code:  # test_hub.py runs those against a loopback Hub
            exec(code.replace('"your-name/your-model"', repr(semvlbert.default_checkpoint())), names)
        elif "tiles.jsonl" in code and language == "sh":
            ((_, _, script, *flags),) = commands(code)
            python("-m", "accelerate.commands.launch", ROOT / script, *flags, env={"HF_ASSETS_CACHE": tmp_path})
    assert names
    if page.name == "training.md":
        assert [ranked[0]["index"] for ranked in names["answers"]] == [2, 5]
    if page.name == "paper.md":
        names["scores"].sum().backward()
        added = [*names["model"].dual_attention.parameters(), *names["model"].neighbors.parameters()]
        assert names["scores"].shape == (1, 3) and all(torch.any(x.grad) for x in added)


@pages
def test_commands_parse(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    for command in (command for language, code in blocks(page) if language == "sh" for command in commands(code)):
        if command[:1] == ["semvlbert"]:
            assert build_parser().parse_args(command[1:]).command == command[1]
        elif "train_hf.py" in command:
            flags = [flag for flag in command[command.index("train_hf.py") + 1 :] if flag != "--fp16"]
            assert parse_arguments(flags).training.output_dir
        elif command[:1] == ["python"] and command[1].endswith(".py"):
            assert (ROOT / command[1]).is_file()


@pages
def test_links_resolve(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
