"""`surgatt eval bag` and `surgatt eval compare`."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from surgatt_ros.cli.common import options, playing
from surgatt_ros.data.files.outputs import OutputFolder
from surgatt_ros.errors import InputError, SettingError, SurgattError

if TYPE_CHECKING:
    from surgatt_ros.evaluation.runs.bag import Job

_ALWAYS = ("results.json", "report.html", "trials.csv")
_OF_ONE = ("timeline.json", "moments")
_OF_OFFLINE = ("attention.csv", "instruments.csv", "intent.csv")
RESULTS = (*_ALWAYS, *_OF_ONE, *_OF_OFFLINE, "trials", "comparisons.csv")
"""Those of this command and of `study`. A folder holds only one command's."""
_SUFFIXES = (".zstd", ".active", ".mcap", ".db3", ".bag", ".mp4", ".mkv", ".avi", ".mov")
T = TypeVar("T")


def configure(add: Callable[[str, Callable[[Namespace], None]], ArgumentParser]) -> None:
    """Add both commands."""
    command = add("bag", bag)
    command.add_argument(
        "bags", type=Path, nargs="+", metavar="BAG", help="a bag, a folder of bags, or a video"
    )
    options.add_out(command)
    command.add_argument("--topic", help="the bag's camera, if it has several")
    command.add_argument("--namespace", help="the recorded nodes, if it has several sets")
    command.add_argument(
        "--recorded-only", action="store_true", help="report what happened, and run no model"
    )
    command.add_argument("--labels", type=Path, help="a CSV of frames' boxes or intentions")
    command.add_argument("--segments", type=Path, help="a CSV: video, intention, start_s, end_s")
    command.add_argument("--no-heatmaps", action="store_true", help="skip the saliency metrics")
    add_all_pictures(command)
    command.add_argument(
        "--jobs", type=options.positive_count, help="bags at once (default: one a core, up to 8)"
    )
    options.add_fps(command)
    playing.add_options(command)

    command = add("compare", compare)
    command.add_argument("runs", type=Path, nargs=2, metavar="RUN", help="an `eval bag` folder")
    options.add_out(command)


def add_all_pictures(command: ArgumentParser) -> None:
    """Add the option that lets every frame into a report."""
    what = "also show frames that may be from outside the body, such as a box trainer's"
    command.add_argument("--all-pictures", action="store_true", help=what)


def bag(arguments: Namespace) -> None:
    """Recorded surgeries and trials: what happened, and how the system would do now."""
    from surgatt_ros.evaluation.runs.bag import Evaluation
    from surgatt_ros.evaluation.runs.report import PARTS, side_by_side
    from surgatt_ros.evaluation.runs.study import write_trials

    jobs = _jobs(arguments)
    inputs = (arguments.labels, arguments.segments, *(job.path for job in jobs))
    own = ("trials",) if len(jobs) > 1 else _OF_ONE + (_OF_OFFLINE if jobs[0].setup else ())
    output = options.output_folder(arguments, (*_ALWAYS, *own), *inputs, displaces=RESULTS)
    if len(jobs) > 1:
        _study(jobs, output, arguments.jobs)
        return
    evaluation = Evaluation(jobs[0])
    with output.writing() as folder:
        results = evaluation.write(folder)
        write_trials(folder / "trials.csv", [results])
    for part in filter(results.get, PARTS):
        options.print_table(side_by_side([results[part]], [part]))
        print()
    print(*results["notes"], f"The report is {output.path / 'report.html'}", sep="\n")


def compare(arguments: Namespace) -> None:
    """Two results of `eval bag`, side by side."""
    from surgatt_ros.evaluation.runs.report import PARTS, read_run, side_by_side, write_report

    runs = [read_run(folder) for folder in arguments.runs]
    if any(folder.resolve() == arguments.out.resolve() for folder in arguments.runs):
        raise InputError(f"{arguments.out} is an input. Choose another --out.")
    for run, name in zip(runs, _names(arguments.runs), strict=True):
        if name != run.results["name"]:
            run.results["name"] = f"{name} ({run.results['name']})"
    output = options.output_folder(arguments, ["report.html"])
    with output.writing() as folder:
        write_report(folder / "report.html", runs)
    print(f"A: {runs[0].results['name']}\nB: {runs[1].results['name']}")
    for part in PARTS:
        if rows := side_by_side([run.results[part] for run in runs], "AB"):
            print(f"\n{part}")
            options.print_table(rows)
    print(f"The report is {output.path / 'report.html'}")


def _study(jobs: Sequence["Job"], output: OutputFolder, processes: int | None) -> None:
    from surgatt_ros.data.files.text import write_json
    from surgatt_ros.evaluation.runs import report
    from surgatt_ros.evaluation.runs.study import Study, write_trials

    study = Study(jobs, processes)
    with output.writing(keep_unfinished=True) as folder:
        trials = study.run(folder / "trials")
        failed = [trial for trial in trials if "error" in trial]
        write_trials(folder / "trials.csv", trials)
        write_json(folder / report.RESULTS, {"trials": trials})
        if len(trials) == 2 and not failed:
            runs = [report.read_run(folder / "trials" / job.name) for job in jobs]
            report.write_report(folder / "report.html", runs)
        else:
            report.write_study_report(folder / "report.html", trials)
    for part in report.PARTS:
        if rows := report.headlines(trials, part):
            print(part)
            options.print_table(rows)
            print()
    for trial in failed:
        print(f"{trial['name']} failed: {trial['error']}")
    out = output.path
    print(f"The table is {out / 'trials.csv'}, and the report is {out / 'report.html'}")
    if failed:
        raise SurgattError(f"{len(failed)} of {len(trials)} bags could not be evaluated.")


def _jobs(arguments: Namespace) -> list["Job"]:
    from surgatt_ros.data.bags.reader import find_bags
    from surgatt_ros.data.frames.masks import masks_in_files
    from surgatt_ros.data.frames.playback import Playback
    from surgatt_ros.data.labels.frame_labels import read_frame_labels
    from surgatt_ros.data.labels.intentions import read_segments
    from surgatt_ros.evaluation.runs.bag import Job
    from surgatt_ros.evaluation.runs.rerun import Setup

    for flag in ("labels", "segments", "start", "duration", "model", "policy"):
        if arguments.recorded_only and getattr(arguments, flag):
            raise SettingError(
                f"--{flag} is for the offline run, which --recorded-only leaves out."
            )
    found = [bag for path in arguments.bags for bag in find_bags(path) or [path]]
    paths = list({path.resolve(): path for path in found}.values())
    names = _names(paths)
    labels = read_frame_labels(arguments.labels) if arguments.labels else {}
    segments = {s.video: s for s in read_segments(arguments.segments)} if arguments.segments else {}
    setup = None if arguments.recorded_only else Setup(arguments.robot, playing.tuning(arguments))
    part = Playback.parse({"start": arguments.start, "duration": arguments.duration}, "Option")
    job = partial(
        Job,
        setup=setup,
        part=part,
        topic=arguments.topic,
        namespace=arguments.namespace,
        fps=arguments.fps,
        heatmaps=not arguments.no_heatmaps,
        masks=masks_in_files(arguments.params, arguments.namespace),
        all_pictures=arguments.all_pictures,
    )
    labels = _assign(labels, names, arguments.labels)
    segments = _assign(segments, names, arguments.segments)
    return [
        job(name, path, labels=labels.get(name), segments=segments.get(name))
        for name, path in zip(names, paths, strict=True)
    ]


def _assign(by_video: Mapping[str, T], names: Sequence[str], path: Path) -> dict[str, T]:
    """Each recording's labels: those under its name, or the only ones for the only recording."""
    if len(by_video) == len(names) == 1:
        return dict(zip(names, by_video.values(), strict=True))
    if by_video and not by_video.keys() & set(names):
        raise InputError(f"{path} needs a video column that names one of: {', '.join(names[:20])}.")
    return dict(by_video)


def _names(paths: Sequence[Path]) -> list[str]:
    """Folder names, all different: each path's last part, after as many before it as that takes."""

    def name(path: Path, parts: int) -> str:
        *folders, last = Path(os.path.normpath(path.absolute())).parts[1:] or ["root"]
        for suffix in _SUFFIXES:
            last = last.removesuffix(suffix) if last.removesuffix(suffix).strip(".") else last
        if last in ("bag", "metadata.yaml") and folders:  # As replay and sim name theirs.
            last = folders.pop()
        return "_".join([*folders, last][-parts:])

    for parts in range(1, 4):
        if len(set(names := [name(path, parts) for path in paths])) == len(paths):
            return names
    return [f"{number}_{name(path, 1)}" for number, path in enumerate(paths, start=1)]
