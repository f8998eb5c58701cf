"""Compare conditions over seeds or participants, and write one report."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from surgatt_ros.cli import eval_bag
from surgatt_ros.cli.common import options, playing
from surgatt_ros.data.files.resources import (
    bundled_configs,
    find_config,
    find_model,
    find_parameters,
)
from surgatt_ros.errors import InputError, SettingError, SurgattError, warn

if TYPE_CHECKING:
    from surgatt_ros.evaluation.runs.rerun import Setup
    from surgatt_ros.evaluation.runs.study import Job
    from surgatt_ros.evaluation.studies.design import Design, Trial


def configure(parser: ArgumentParser) -> None:
    """Add the command's options."""
    parser.add_argument("file", type=Path, help="the study's YAML file: see docs/studies.md")
    options.add_out(parser)
    what = "replace earlier results there, but run no trial again whose inputs are the same"
    parser.add_argument("--update", action="store_true", help=what)
    what = "trials at once (default: one a core, up to 8)"
    parser.add_argument("--jobs", type=options.positive_count, help=what)
    recorded = parser.add_argument_group("with participants")
    what = "only write order.csv: each participant's trials, in a counterbalanced order"
    recorded.add_argument("--order", action="store_true", help=what)
    recorded.add_argument("--topic", help="the bags' camera, if they have several")
    recorded.add_argument("--namespace", help="whose nodes and parameters, if there are several")
    options.add_fps(parser)
    eval_bag.add_all_pictures(parser)
    parser.set_defaults(run=run)


def run(arguments: Namespace) -> None:
    """Run the trials that are not done yet, and write the report."""
    from surgatt_ros.evaluation.runs.study import Study
    from surgatt_ros.evaluation.studies import provenance, report
    from surgatt_ros.evaluation.studies.analysis import Analysis
    from surgatt_ros.evaluation.studies.design import Design
    from surgatt_ros.evaluation.studies.own_measures import OwnMeasures, read_own_measures

    design, own = Design.load(arguments.file), OwnMeasures({}, [])
    if arguments.order:
        _write_order(design, arguments)
        return
    trials = _Trials(design, arguments)
    if design.own_measures:
        own = read_own_measures(path := trials.path(design.own_measures), design)
        trials.read(path, "own_measures")
    arguments.overwrite |= arguments.update
    results = (*report.FILES, "trials")
    output = options.output_folder(arguments, results, *trials.paths, displaces=eval_bag.RESULTS)
    study, software = Study(trials.jobs, arguments.jobs), provenance.software()
    inputs = {name: {"software": software, **given} for name, given in trials.inputs.items()}
    ran = {"software": software, "files": trials.hashes, "conditions": trials.conditions}
    # Each trial's own inputs say whether it can be resumed.
    with output.writing(run={"the command": "study"}) as folder:
        earlier = output.path / "trials" if arguments.update else None
        try:
            ended = {one["name"]: one for one in study.run(folder / "trials", inputs, earlier)}
        except KeyboardInterrupt:
            print("The finished trials are kept. Repeat the command to go on.")
            raise
        ended |= trials.absent
        analysis = Analysis(design, [ended[trial.name] for trial in design.trials], own)
        report.write_study(folder, arguments.file.stem, analysis, ran)
    for measure in analysis.grids:
        print(measure)
        options.print_table(report.means(analysis, measure))
        print()
    print(*report.summary(analysis), f"The report is {output.path / 'report.html'}", sep="\n")
    if failed := [one for one in ended.values() if "error" in one and "missing" not in one]:
        name, cause = failed[0]["name"], failed[0]["error"]
        raise SurgattError(f"{len(failed)} of {len(ended)} trials failed. {name}: {cause}")
    if analysis.unknown:
        raise SettingError(f"{analysis.unknown[0]} Mend measures, and add --update.")


def _write_order(design: "Design", arguments: Namespace) -> None:
    from surgatt_ros.data.files.tables import table_writer

    if not design.participants:
        raise SettingError("--order is for a study with participants. Seeds need no order.")
    output = options.output_folder(arguments, ["order.csv"], arguments.file)
    columns = ["participant", "condition", "task", "position", "trial"]
    with output.writing() as folder, table_writer(folder / "order.csv", columns) as write:
        for trial in design.trials:
            write(trial)
    if design.imbalance:
        warn(design.imbalance)
    print(f"The order is in {output.path / 'order.csv'}. Save each trial as {design.recordings}.")


class _Trials:
    """The design's jobs, with all that each depends on. It reads every file that they name."""

    def __init__(self, design: "Design", arguments: Namespace) -> None:
        from surgatt_ros.evaluation.studies.provenance import of_setup

        self._design, self._arguments = design, arguments
        self.paths: list[Path] = []
        self.hashes: dict[str, str] = {}
        self.jobs: list[Job] = []
        self.inputs: dict[str, dict[str, Any]] = {}
        self.absent: dict[str, dict[str, Any]] = {}
        """The results of the trials that have no recording."""
        self.read(arguments.file, "study")
        self._setups = {name: self._setup(name) for name in design.conditions}
        self.conditions = {
            name: {} if design.recorded_only else of_setup(setup, not design.ground_truth)
            for name, setup in self._setups.items()
        }
        self._scenarios = {
            name: self._scenario(name, task)
            for name, task in zip(design.task_names, design.tasks, strict=True)
            if design.seeds
        }
        for trial in design.trials:
            (self._add_simulated if design.seeds else self._add_recorded)(trial)
        if not self.jobs:
            raise InputError(
                f"No trial has a recording. {next(iter(self.absent.values()))['error']} "
                "Before the sessions, add --order."
            )

    def path(self, name: str) -> Path:
        """A path that the study's file gives."""
        return (self._arguments.file.parent / Path(name).expanduser()).absolute()

    def read(self, path: Path, name: str) -> str:
        """Note an input, and return its hash."""
        from surgatt_ros.evaluation.studies.provenance import of_path

        self.paths.append(path)
        return self.hashes.setdefault(f"{name}_sha256", of_path(path))

    def _config(self, kind: str, name: str) -> str:
        return name if name in bundled_configs(kind) else str(self.path(name))

    def _scenario(self, name: str, task: str) -> str:
        from surgatt_ros.sim.scene.scenario import Scenario

        Scenario.load(scenario := self._config("scenario", task))
        self.read(find_config("scenario", scenario), f"task.{name}")
        return scenario

    def _params(self, condition: str) -> list[Path]:
        names = self._design.params + self._design.conditions[condition].params
        return [find_parameters(name, self._arguments.file.parent).absolute() for name in names]

    def _setup(self, name: str) -> "Setup":
        from surgatt_ros.control.policies.own import find_policy
        from surgatt_ros.evaluation.runs.rerun import Setup
        from surgatt_ros.settings import flatten

        design, own = self._design, self._design.conditions[name]
        given = {
            "planner": flatten(design.planner) | flatten(own.planner),
            "perception": design.perception | own.perception,
            "intent": {},
            **({"holder": {}} if design.seeds else {}),
        }
        if policy := own.policy or given["planner"].get("policy"):
            given["planner"]["policy"] = find_policy(str(policy), self._arguments.file.parent)
        for node, kind, model in (
            ("perception", "attention", own.model or design.model),
            ("intent", "intent", own.intent_model or design.intent_model),
        ):
            if model:
                folder = find_model(kind, model) if model == "bundled" else self.path(model)
                given[node]["model"] = str(folder)
        files = Namespace(params=self._params(name), namespace=self._arguments.namespace)
        return Setup(self._config("robot", design.robot), playing.tune(files, **given))

    def _add_simulated(self, trial: "Trial") -> None:
        from surgatt_ros.sim.simulation import SimulatorSettings
        from surgatt_ros.sim.trial import SimulatedJob

        setup = self._setups[trial.condition]
        given: dict[str, Any] = {"seed": int(trial.unit), "ground_truth": self._design.ground_truth}
        world = {"robot": setup.robot, "scenario": self._scenarios[trial.task], **given}
        self.jobs.append(SimulatedJob(trial.name, SimulatorSettings.parse(world), setup))
        given["scenario_sha256"] = self.hashes[f"task.{trial.task}_sha256"]
        self.inputs[trial.name] = given | self.conditions[trial.condition]

    def _add_recorded(self, trial: "Trial") -> None:
        from surgatt_ros.data.frames.framing import masks_in
        from surgatt_ros.data.frames.masks import masks_in_files
        from surgatt_ros.data.frames.playback import Playback
        from surgatt_ros.evaluation.runs.bag import Job
        from surgatt_ros.evaluation.studies.recordings import find_recording

        arguments, design, setup = self._arguments, self._design, self._setups[trial.condition]
        try:
            path = find_recording(self.path(design.recording_of(trial)))
        except FileNotFoundError as error:
            self.absent[trial.name] = {"name": trial.name, "error": str(error), "missing": True}
            return
        given = {n: getattr(arguments, n) for n in ("topic", "namespace", "fps", "all_pictures")}
        given["masks"] = masks_in_files(self._params(trial.condition), arguments.namespace)
        given["masks"] += masks_in([setup.parameters["perception"]])
        offline = None if design.recorded_only else setup
        self.jobs.append(Job(trial.name, path, offline, Playback(), **given))
        given["recording_sha256"] = self.read(path, f"recording.{trial.name}")
        self.inputs[trial.name] = given | self.conditions[trial.condition]
