"""Action triplets, named `instrument,verb,target`, and the intentions that they show."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.files.tables import name_key
from surgatt_ros.data.labels.cholecpi import INTENTIONS
from surgatt_ros.errors import InputError

IDLE = "idle"
WHOLE_OPERATION = sorted(
    {
        *INTENTIONS.values(),
        *(f"{verb}_cystic_{part}" for verb in ("clip", "cut") for part in ("artery", "duct")),
        *("coagulate", "pack_gallbladder", IDLE),
    }
)
_MERGED = INTENTIONS | {("grasp", "specimen_bag"): "pack_gallbladder"}
_ASSISTING = ("grasp", "retract", "null_verb")
_STAGES = ("clip", "cut", "pack")
_FAINT = 0.1  # A sigmoid gives every absent triplet a little.


def is_triplet(name: str) -> bool:
    """Whether it has three parts."""
    return name.count(",") == 2


def marks_a_stage(triplet: str) -> bool:
    """Whether it belongs to one stage of an operation, unlike retracting or coagulating."""
    return triplet.split(",")[1] in _STAGES


class TripletMap:
    """A triplet shows the intention `<verb>_<target>`, the one it is merged into, or `<verb>`.

    `idle`, where that is one of the labels, is the absence of any action but assisting.
    """

    def __init__(self, triplets: Sequence[str], labels: Sequence[str]) -> None:
        parts = [[name_key(part) for part in name.split(",")] for name in triplets]
        self._names = [",".join(triplet) for triplet in parts]
        if len(set(self._names)) < len(parts):
            raise InputError(f"the triplet {max(self._names, key=self._names.count)} is repeated.")
        keys = [name_key(label) for label in labels]
        self._shows = np.zeros((len(parts), len(labels)))
        for row, (_, verb, target) in zip(self._shows, parts, strict=True):
            names = (f"{verb}_{target}", _MERGED.get((verb, target)), verb)
            row[[keys.index(name) for name in names if name in keys][:1]] = 1
        if not self._shows.any():
            raise InputError(
                "no triplet shows an intention of the grammar. Name them instrument,verb,target."
            )
        self._is_other = ~self._shows.any(1)
        self._acts = ~self._is_other | np.array([verb not in _ASSISTING for _, verb, _ in parts])
        self._idle = np.array([key == IDLE for key in keys])

    def read(self, scores: Sequence[float]) -> tuple[NDArray[np.float64], dict[str, float]]:
        """Each intention's score, which is its best triplet's; and the other triplets in view."""
        values = np.asarray(scores, dtype=float)
        if not ((values >= 0) & (values <= 1)).all():
            raise InputError("a triplet's score must be in 0..1. Apply a sigmoid to logits.")
        values = values * (values >= _FAINT)
        shown = (values[:, None] * self._shows).max(0) + self._idle * (1 - values[self._acts].max())
        others = np.flatnonzero(values * self._is_other)
        return shown, {self._names[index]: float(values[index]) for index in others}
