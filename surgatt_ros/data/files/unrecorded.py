"""The results of releases 0.1.0 and 0.2.0, which kept no record, known by their content.

A name proves nothing. A file is ours if it holds what only those releases wrote, or if such a
file says that it was written with it. Their formats are final, so nothing here follows today's.
"""

import hashlib
import json
import re
import struct
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from surgatt_ros.data.files.record import Record, digest

_BOX = b"box_x,box_y,box_width,box_height,confidence"
_HEADERS = {
    "attention.csv": b"frame,time_s,valid,x,y," + _BOX + b",reason,content_x,content_y,",
    "instruments.csv": b"frame,time_s,id," + _BOX + b",tip_x,tip_y",
    "intent.csv": b"frame,time_s,intention,confidence,raw_intention,grammatical",
    "trials.csv": b"trial,error,warnings",
}
_CHOLECPI = {
    "segments.csv": b"video,fold,intention,start_s,end_s",
    "frames.csv": b"image,video,fold,second,intention",
}
_SCORES = ("recorded offline", "trials", "split methods", "cross_validated probabilities")
_NODES = ("perception", "intent", "planner", "holder", "virtual_arm", "console")
_PAGE = (b"default-src 'none'; img-src data:;", b"font: 15px/1.45 system-ui")
_X264 = (b"x264 - core", b" subme=2 ", b" rc_lookahead=10 ")  # Its preset `veryfast`.
_LABEL = re.compile(rb"(0( -?\d\.\d{5}){4}\n)?")
_HEATMAP = b"IHDR" + struct.pack(">IIBB", 960, 540, 8, 0)  # 8-bit grey.
_CHANGED = "changed"
_HEAD_BYTES = 16 * 2**20


def recognise(folder: Path) -> Record:
    """The record that those releases would have kept."""
    kinds = (_runs, _reports, _models, _tables, _heatmaps)
    found = (path for kind in kinds for path in kind(folder))
    digests = {path: digest(path) for path in found if path.is_file()}
    digests |= {path: known for path, known in _data_set(folder) if path.is_file()}
    return {str(path.relative_to(folder)): known for path, known in digests.items()}


def _runs(folder: Path) -> Iterator[Path]:
    """Of `track`, `replay` and `sim`."""
    summary = _document(folder / "summary.json")
    is_run = {"loop", "interrupted"} <= summary.keys() and (folder / "bag/bag.mcap").is_file()
    if is_run:
        yield from (folder / name for name in ("summary.json", "bag/bag.mcap", "bag/metadata.yaml"))
        if summary["loop"] == "open":
            yield from (folder / f"logs/{n}.{kind}" for n in _NODES for kind in ("log", "yaml"))
        elif not summary["interrupted"] and _has(folder / "plots.png", b"Matplotlib"):
            yield folder / "plots.png"
    is_tracked = _starts(folder / "attention.csv", _HEADERS["attention.csv"] + b"content_radius_x")
    is_filmed = is_tracked or (is_run and not summary["interrupted"])
    if is_filmed and _has(folder / "overlay.mp4", *_X264):
        yield folder / "overlay.mp4"


def _reports(folder: Path) -> Iterator[Path]:
    """Of `eval`, `finetune` and `train table`."""
    yield from (folder / name for name, start in _HEADERS.items() if _starts(folder / name, start))
    pages = (folder / "report.html", *folder.glob("review/*.html"))
    yield from (page for page in pages if _has(page, *_PAGE))
    results = _document(folder / "results.json")
    if any(results.keys() >= set(keys.split()) for keys in _SCORES):
        yield folder / "results.json"
    if "cross_validated" in results:
        yield from _probabilities(folder / "probabilities")
    if "offline" in results and (timeline := _document(folder / "timeline.json")):
        yield folder / "timeline.json"
        pictures = re.findall(r'"file": "(\w+\.jpg)"', json.dumps(timeline))
        yield from (folder / "moments" / name for name in pictures)
    for trial in folder.glob("trials/*/"):
        # A lab may keep its own runs of `eval bag` there, but then no study's table names them.
        if _has(folder / "trials.csv", _HEADERS["trials.csv"], trial.name.encode(errors="replace")):
            yield from _reports(trial)


def _probabilities(folder: Path) -> Iterator[Path]:
    for network in ("tripnet", "rit", "rendezvous"):
        for name in (network, f"{network}_weighted"):
            yield from (p for p in folder.glob(f"{name}/VID*.csv") if _starts(p, b"second,"))


def _models(folder: Path) -> Iterator[Path]:
    """Of `train`, `finetune` and `model`, finished or not."""
    if _document(folder / "manifest.json").get("kind") in ("attention", "intent"):
        yield from (folder / "manifest.json", folder / "weights.safetensors")
    if _has(folder / "checkpoint.pt", b"data.pkl", b"parts", b"progress", b"curve"):
        yield folder / "checkpoint.pt"
        if _starts(folder / "curves.csv", b"epoch,"):
            yield from (folder / "curves.csv", folder / "curves.png")
    yield from (path for path in folder.glob("pairs_*.pt") if _has(path, b"data.pkl", b"warped"))
    yield from _probabilities(folder / "unfinished")
    for part in (*folder.glob("fold_[0-9]*/"), *folder.glob("unfinished/*/")):
        yield from _models(part)
    graphs = folder / "trunk.onnx", folder / "tail.onnx"
    if all(_has(graph, b"pytorch", b"level_0") for graph in graphs):
        yield from graphs


def _tables(folder: Path) -> Iterator[Path]:
    """Of `data mine` and `data cholecpi`."""
    if _starts(clips := folder / "clips.csv", b"clip,start_s,end_s"):
        names = re.findall(r"^clip_\d+\.mp4", clips.read_text("utf-8", "replace"), re.MULTILINE)
        yield from (clips, *(folder / name for name in names if _has(folder / name, *_X264)))
    if all(_starts(folder / name, header) for name, header in _CHOLECPI.items()):
        yield from (folder / name for name in _CHOLECPI)


def _heatmaps(folder: Path) -> Iterator[Path]:
    """Of `data heatmaps`. A mask of the same size has few grey levels, and they have many."""
    import cv2

    for video in folder.glob("*/"):
        maps = [path for path in video.glob("*.png") if _head(path, 26).endswith(_HEATMAP)]
        pictures = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in maps[:100])
        if any(grey is not None and len(set(grey.tobytes())) > 128 for grey in pictures):
            yield from maps


def _data_set(root: Path) -> Iterator[tuple[Path, str]]:
    """Of `label`, `data extract` and `data render`. A label may have been corrected since."""
    for images in root.glob("images/*/*/"):
        video, place = images.name, images.relative_to(root / "images")
        archive, review = root / f"cvat/{video}.zip", root / "review" / video
        extracted = _archived_labels(archive)
        is_marked = _has(review / "marks.html", *_PAGE)
        is_rendered = video in ("rendered_mujoco", "rendered_gazebo")
        own = [archive] * bool(extracted)
        if is_marked:
            own += [review / "marks.html", *review.glob(f"sheet_{'[0-9]' * 6}.jpg")]
        for image in images.glob("*.jpg"):
            label = root / "labels" / place / f"{image.stem}.txt"
            mask = root / "masks" / place / f"{image.stem}.png"
            if not re.fullmatch(rf"{re.escape(video)}_frame_\d{{6,}}", image.stem):
                continue
            if is_rendered or (is_marked and mask.is_file()):
                own += [image, mask]
                is_as_written = label.is_file() and _LABEL.fullmatch(label.read_bytes())
                yield label, digest(label) if is_as_written else _CHANGED
            elif label.name in extracted:
                own.append(image)
                yield label, extracted[label.name]
        yield from ((path, digest(path)) for path in own if path.is_file())


def _archived_labels(path: Path) -> dict[str, str]:
    """The digest of each pre-label. CVAT's own export has another `obj.data`."""
    with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        if archive.read("obj.data") == b"classes = 1\nnames = obj.names\ntrain = train.txt\n":
            return {
                Path(name).name: hashlib.sha256(archive.read(name)).hexdigest()
                for name in archive.namelist()
            }
    return {}


def _document(path: Path) -> dict[str, Any]:
    if _starts(path, b'{\n  "format_version": 1,\n'):
        with suppress(ValueError):
            return dict(json.loads(path.read_bytes()))
    return {}


def _starts(path: Path, start: bytes) -> bool:
    return _head(path, len(start)) == start


def _has(path: Path, *parts: bytes) -> bool:
    head = _head(path, _HEAD_BYTES)
    return all(part in head for part in parts)


def _head(path: Path, size: int) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(size)
    return b""
