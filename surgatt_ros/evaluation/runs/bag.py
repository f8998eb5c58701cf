"""Evaluates one recording into a folder: what its nodes did, and what today's would do."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from surgatt_ros.data.bags.reader import BagReader, is_bag
from surgatt_ros.data.files.text import write_json
from surgatt_ros.data.frames.framing import Masks
from surgatt_ros.data.frames.images import write_image
from surgatt_ros.data.frames.masks import recorded_masks
from surgatt_ros.data.frames.playback import Playback
from surgatt_ros.data.frames.sources import Source, bag_source, open_source
from surgatt_ros.data.labels.frame_labels import FrameLabels
from surgatt_ros.data.labels.intentions import Surgery
from surgatt_ros.errors import InputError
from surgatt_ros.evaluation.measures.tally import Tally
from surgatt_ros.evaluation.runs.label_scores import LabelScores
from surgatt_ros.evaluation.runs.report import DETAILS, RESULTS, read_run, write_report
from surgatt_ros.evaluation.runs.rerun import OfflineRun, Setup
from surgatt_ros.evaluation.runs.trial import RunBag, Trial, namespaces
from surgatt_ros.evaluation.thumbnails import thumbnail


@dataclass(frozen=True)
class Job:
    """One recording, and the options of `surgatt eval bag` for it."""

    name: str
    path: Path
    setup: Setup | None
    """None leaves out the offline run."""
    part: Playback
    topic: str | None = None
    namespace: str | None = None
    fps: float = 25.0
    labels: FrameLabels | None = None
    segments: Surgery | None = None
    heatmaps: bool = True
    masks: Masks = ()
    """Besides those that the bag's own nodes had."""
    all_pictures: bool = False

    def check(self) -> None:
        """Raise SurgattError if a model, a parameter or the policy is bad."""
        if self.setup:
            OfflineRun(self.setup)

    def evaluate(self, folder: Path) -> dict[str, Any]:
        """As one of many. Returns what `results.json` holds."""
        return Evaluation(self).write(folder, show_progress=False)


class Evaluation:
    """Opens and checks everything when it is made, so that bad input writes nothing."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._bag = bag = BagReader(job.path) if is_bag(job.path) or not job.setup else None
        self._offline: tuple[OfflineRun, Source] | None = None
        has_run = bool(bag and namespaces(bag))
        if bag and not job.setup and not has_run:
            topics = ", ".join(bag.types) or "none"
            raise InputError(f"{job.path} holds no run of the nodes. Its topics: {topics}.")
        needs_frames = not has_run or job.topic or job.labels or job.segments
        camera = None
        if bag and (job.topic or (job.setup and (needs_frames or bag.cameras()))):
            camera = bag.image_topic(job.topic)
        run = RunBag(bag, job.namespace, camera) if bag and has_run else None
        if job.setup and (camera or not bag):
            bits = job.setup.parameters["perception"].get("significant_bits", 16)
            source = (
                bag_source(bag, camera, bits)
                if bag and camera
                else open_source(job.path, job.fps, None, bits)
            )
            next(job.part.frames(source))
            self._offline = (OfflineRun(job.setup), source)
        self._trial = run and Trial(run)
        camera = run.camera if run else camera
        self._masks = job.masks + (recorded_masks(bag, camera) if bag and camera else ())

    def write(self, folder: Path, show_progress: bool = True) -> dict[str, Any]:
        """Returns what `results.json` holds."""
        job, tallies, notes = self._job, {}, []
        results: dict[str, Any] = {"name": job.name, "recorded": None, "offline": None}
        parameters: dict[str, Any] = {}
        folder.mkdir(parents=True, exist_ok=True)
        if trial := self._trial:
            results["recorded"], tallies["recorded"] = trial.summary(), trial.tally
            trial.find_frames()
            parameters["recorded"] = {
                name: node["parameters"]
                for name, node in sorted(trial.nodes.items())
                if "parameters" in node
            }
        if self._offline and job.setup:
            run, source = self._offline
            scores = LabelScores(run.tally, job.labels, job.segments, source.fps)
            total = None if job.part.start or job.part.duration else source.count
            hidden = None if show_progress else True
            frames = tqdm(job.part.frames(source), job.name, total, unit="frame", disable=hidden)
            offline = run.play(frames, scores, folder) | scores.summary(job.heatmaps)
            results["offline"], tallies["offline"] = offline, run.tally
            parameters["offline"] = job.setup.parameters
            if job.labels and (unmatched := offline["labels"]["unmatched"]):
                notes.append(f"{unmatched} labels have a {job.labels.key} that no frame has.")
            if job.segments and "intention" not in offline:
                notes.append("No segment covers a frame. Their times count from the first frame.")
        losses = self._bag.losses if self._bag else []
        results |= {"losses": losses, "notes": notes, "parameters": parameters}
        results |= {"masks": self._masks, "all_pictures": job.all_pictures}
        write_json(folder / RESULTS, results)
        details = {part: self._details(tally, folder, part) for part, tally in tallies.items()}
        write_json(folder / DETAILS, details)
        write_report(folder / "report.html", [read_run(folder)])
        return results

    def _details(self, tally: Tally, folder: Path, part: str) -> dict[str, Any]:
        moments: list[dict[str, Any]] = []
        for kind, worst in sorted(tally.worst.kinds.items()):
            for moment in worst:
                file, still, time_s = None, moment.picture(), round(moment.time_s, 2)
                picture = thumbnail(still, self._masks, self._job.all_pictures) if still else None
                if picture is not None:
                    file = f"{part}_{len(moments):02}.jpg"
                    (folder / "moments").mkdir(exist_ok=True)
                    write_image(folder / "moments" / file, picture)
                moments.append(
                    {"kind": kind, "time_s": time_s, "what": moment.caption, "file": file}
                )
        return {**tally.timeline.summary(), "moments": moments}
