"""The compiled-model cache never gives an old or a damaged model."""

import json
import shutil

import grimp
import numpy as np
import pytest
import torch

from surgatt_ros.data.files.models import MANIFEST, WEIGHTS, ModelFolder
from surgatt_ros.networks import cache
from surgatt_ros.networks.engines import EngineSettings, start_engine
from surgatt_ros.networks.graphs import Graphs

ENGINE = "surgatt_ros.networks.openvino_engine"
OBSERVER = "surgatt_ros.attention.observer"
FRAME = np.full((8, 8, 3), 10, np.uint8)


@pytest.mark.parametrize("module", [OBSERVER, "surgatt_ros.intent.classifiers.classifier"])
def test_key_follows_every_import(module):
    graph = grimp.build_graph("surgatt_ros", cache_dir=None)
    followed = {
        ".".join(path.relative_to(cache._ROOT).with_suffix("").parts).removesuffix(".__init__")
        for path in cache.source_files([module])
    }
    assert followed >= graph.find_upstream_modules(module) > {"surgatt_ros.networks.resnet"}


def test_key_changes_with_the_graphs_code_alone(tmp_path, monkeypatch):
    package = tmp_path / "surgatt_ros"
    shutil.copytree(cache._ROOT / "surgatt_ros", package, ignore=shutil.ignore_patterns("*.pyc"))
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    for name, matters in [
        ("attention/network/roi.py", True),
        ("networks/int8.py", True),
        ("data/files/models.py", True),
        ("attention/heatmap.py", False),
    ]:
        before = cache.cache_key([OBSERVER, ENGINE])
        (package / name).write_text((package / name).read_text() + "CHANGED = True\n")
        assert (cache.cache_key([OBSERVER, ENGINE]) != before) == matters, name


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts a small model, checks its result, and tells whether it had to be converted."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / MANIFEST).write_text(json.dumps({"format_version": 1, "kind": "intent"}))
    (tmp_path / WEIGHTS).write_bytes(b"first")

    def start(**settings):
        loads = []

        def load():
            loads.append(1)
            return Graphs(torch.nn.Identity(), lambda x: [x.float() + 1], lambda x: [x * 2])

        options = EngineSettings(device="cpu", **settings)
        engine = start_engine(ModelFolder.open(tmp_path, "intent"), load, (FRAME,), options)
        assert (engine(FRAME)[1][0] == 22).all()
        return len(loads)

    return start


def test_model_is_converted_again_only_for_new_weights(start, tmp_path):
    assert [start(), start(), start(threads=1)] == [1, 0, 0]
    (tmp_path / WEIGHTS).write_bytes(b"second")
    assert start() == 1


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:-100], lambda old: old[:200] + b"\xaa" + old[201:]],
    ids=["emptied", "cut short", "one byte"],
)
def test_damaged_entry_is_rebuilt(start, tmp_path, damage):
    start()
    trunk, tail = tmp_path.glob("cache/surgatt_ros/openvino/*")
    for path in (trunk, tail):
        path.write_bytes(damage(path.read_bytes()))
        assert [start(), start()] == [1, 0]


def test_cache_that_cannot_be_written_costs_only_time(start, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert start() == 1
    assert "cannot be kept" in caplog.text
