"""A study's file, and the trials that it asks for."""

import re
from collections import Counter
from itertools import combinations, cycle
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from surgatt_ros.data.files.text import read_yaml
from surgatt_ros.evaluation.studies.order import sequences
from surgatt_ros.settings import Settings

MAX_TRIALS = 10_000
_PLACEHOLDERS = ("{participant}", "{condition}", "{task}", "{trial}")
_NAME = re.compile(r"\w([\w .+-]{0,38}[\w+])?")  # It becomes part of a folder's name.


def _name(value: Any) -> Any:
    if not isinstance(value, str):
        raise ValueError("YAML reads this name as a number or as yes or no, so put it in quotes")
    if not _NAME.fullmatch(value):
        raise ValueError("a name has up to 40 letters and digits, with spaces or _.+- among them")
    return value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _counted(value: Any) -> Any:
    if not isinstance(value, int) or isinstance(value, bool):
        return value
    if not 0 < value <= MAX_TRIALS:
        raise ValueError(f"give a count from 1 to {MAX_TRIALS}, or a list")
    return list(range(1, value + 1))


def _numbered(value: Any) -> Any:
    return [f"p{number:02}" for number in _counted(value)] if type(value) is int else value


Name = Annotated[str, BeforeValidator(_name)]
Texts = Annotated[list[str], BeforeValidator(_listed)]


class Tuning(Settings):
    """What a condition sets. At the top of the file, it holds for every condition."""

    params: Texts = []
    """Parameter files, or bundled ones by name: `fixed`, `centring` or `assistant`."""
    planner: dict[str, Any] = {}
    """The planner's parameters, over those of the files."""
    perception: dict[str, Any] = {}
    """The same for perception."""
    model: str = ""
    """An attention model's folder."""
    intent_model: str = ""
    """An intent model's folder."""


class Condition(Tuning):
    """One way to steer."""

    policy: str = ""
    """Your own, as FILE:CLASS."""


_MayBeBlank = Annotated[Condition, BeforeValidator(lambda value: {} if value is None else value)]


class Trial(NamedTuple):
    """One run, or one recording."""

    unit: str
    """The seed or the participant, by which trials are paired."""
    condition: str
    task: str
    position: int
    """In the participant's session, from 1."""
    name: str


class Design(Tuning):
    """A study's file. Its paths are relative to it."""

    format_version: int
    """1."""
    conditions: dict[Name, _MayBeBlank] = Field(min_length=1, max_length=12)
    """Each name, with its `policy` as FILE:CLASS and any of the five keys above."""
    tasks: Texts = Field(min_length=1, max_length=24)
    """Scenarios, by name or by path. With participants, any names."""
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], BeforeValidator(_counted)] = []
    """For simulated trials: a list, or a count, which starts at 1."""
    participants: Annotated[list[Name], BeforeValidator(_numbered)] = []
    """For recorded trials: a list, or a count, which names them p01 and so on."""
    baseline: Annotated[str, BeforeValidator(_name)] | None = None
    """The condition that each other one is compared with. Without it, every pair is compared."""
    measures: Texts = Field([], max_length=40)
    """The columns of `trials.csv` to compare. By default, a few of ours and all of your own."""
    own_measures: str = ""
    """A CSV file with your own measures, such as a task's time or a questionnaire."""
    robot: str = "lbr_med7"
    """The simulated or virtual arm."""
    ground_truth: bool = False
    """Whether simulated trials steer by the true instruments, without the model."""
    recordings: str = "recordings/{trial}"
    """Where each bag or video is. It may also use `{participant}`, `{condition}` and `{task}`."""
    recorded_only: bool = False
    """Whether to score only what each bag's nodes reported, and run no model."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if bool(self.seeds) == bool(self.participants):
            raise ValueError("give either seeds, to simulate, or participants, for recordings")
        foreign = ("recordings", "recorded_only") if self.seeds else ("ground_truth",)
        if given := self.model_fields_set.intersection(foreign):
            raise ValueError(f"{given.pop()} is not for a study with {self.unit}s")
        if self.baseline is not None and self.baseline not in self.conditions:
            raise ValueError(f"baseline must be one of {', '.join(self.conditions)}")
        used = set(re.findall(r"\{\w*\}", self.recordings))
        if unknown := used.difference(_PLACEHOLDERS):
            raise ValueError(f"recordings has {unknown.pop()}: use {', '.join(_PLACEHOLDERS)}")
        needed = {"{participant}"} | ({"{task}"} if len(self.tasks) > 1 else set())
        if "{trial}" not in used and needed - used:
            raise ValueError(f"recordings needs {{trial}}, or {' and '.join(sorted(needed))}")
        for task in self.task_names:
            if not _NAME.fullmatch(task):
                raise ValueError(f"the task {task!r} needs a plainer name, of up to 40 letters")
        if len(self.units) * len(self.conditions) * len(self.tasks) > MAX_TRIALS:
            raise ValueError(f"a study has at most {MAX_TRIALS} trials")
        trials = [trial.name for trial in self.trials]
        for names in (self.units, self.task_names, self.conditions, self.measures, trials):
            for name, count in Counter(name.casefold() for name in names).items():
                if count > 1:
                    raise ValueError(f"{name} is there twice")
        tunings: list[Tuning] = [self, *self.conditions.values()]
        has_model = any(one.model or one.intent_model for one in tunings)
        if has_model and (self.ground_truth or self.recorded_only):
            raise ValueError("no model runs with ground_truth or recorded_only")
        if self.recorded_only and any(one.policy for one in self.conditions.values()):
            raise ValueError("no policy runs with recorded_only")
        return self

    @classmethod
    def load(cls, path: Path) -> Self:
        """Raises SurgattError with the cause."""
        return cls.parse(read_yaml(path), f"{path}:")

    @property
    def unit(self) -> str:
        """What the trials are paired by."""
        return "seed" if self.seeds else "participant"

    @property
    def units(self) -> list[str]:
        """The seeds or the participants."""
        return [str(seed) for seed in self.seeds] or self.participants

    @property
    def task_names(self) -> list[str]:
        """A scenario's file is named without its folder and its suffix."""
        return [Path(task).stem for task in self.tasks] if self.seeds else self.tasks

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """Each comparison's condition, and the one that it is measured from."""
        if self.baseline:
            return [(name, self.baseline) for name in self.conditions if name != self.baseline]
        return [(later, earlier) for earlier, later in combinations(self.conditions, 2)]

    @property
    def trials(self) -> list[Trial]:
        """Each participant's in a counterbalanced order, which later participants do not change.

        One participant does the tasks in the same order under every condition.
        """
        conditions, tasks, trials = list(self.conditions), self.task_names, []
        orders = [sequences(len(names)) for names in (conditions, tasks)]
        if self.seeds:
            orders = [[sorted(rows[0])] for rows in orders]
        for unit, outer, inner in zip(self.units, *map(cycle, orders), strict=False):
            who = f"seed{unit}" if self.seeds else unit
            session = [(conditions[c], tasks[t]) for c in outer for t in inner]
            for position, (condition, task) in enumerate(session, 1):
                trials.append(Trial(unit, condition, task, position, f"{who}-{condition}-{task}"))
        return trials

    def recording_of(self, trial: Trial) -> str:
        """Its path, as `recordings` gives it."""
        parts = dict(zip(_PLACEHOLDERS, (*trial[:3], trial.name), strict=True))
        return re.sub(r"\{\w*\}", lambda found: parts[found[0]], self.recordings)

    @property
    def imbalance(self) -> str:
        """A warning if the participants do not fill the orders evenly."""
        if not len(self.participants) % (orders := len(sequences(len(self.conditions)))):
            return ""
        return f"The conditions' order is balanced only for a multiple of {orders} participants."
