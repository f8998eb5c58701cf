"""CholecPI: the primary intentions in CholecT50's dissection of Calot's triangle."""

import json
from dataclasses import dataclass
from pathlib import Path

from surgatt_ros.data.files.text import read_text
from surgatt_ros.errors import InputError

INTENTIONS = {
    ("dissect", "cystic_duct"): "dissect_cystic_duct",
    ("aspirate", "fluid"): "aspirate_fluid",
    ("dissect", "gallbladder"): "dissect_gallbladder",
    ("dissect", "cystic_artery"): "dissect_cystic_artery",
    ("dissect", "cystic_plate"): "dissect_cystic_plate",
    ("dissect", "peritoneum"): "dissect_fat",
    ("dissect", "omentum"): "dissect_fat",
    ("cut", "peritoneum"): "dissect_fat",
}
FOLDS = {  # CholecT50's official cross-validation.
    1: (79, 2, 51, 6, 25, 14, 66, 23, 50, 111),
    2: (80, 32, 5, 15, 40, 47, 26, 48, 70, 96),
    3: (31, 57, 36, 18, 52, 68, 10, 8, 73, 103),
    4: (42, 29, 60, 27, 65, 75, 22, 49, 12, 110),
    5: (78, 43, 62, 35, 74, 1, 56, 4, 13, 92),
}
_CALOT_PHASE = 1


@dataclass(frozen=True)
class Video:
    """One surgery's labels."""

    name: str
    fold: int
    intentions: dict[int, str]
    """By second, for the frames that show one."""
    instruments: dict[int, list[str]]
    """Those in view, for the same frames."""

    def segments(self) -> list[tuple[str, int, int]]:
        """Each intention's start and end. It lasts until the next one, idle time included."""
        starts: list[tuple[str, int]] = []
        for second, label in self.intentions.items():
            if not starts or starts[-1][0] != label:
                starts.append((label, second))
        ends = [start for _, start in starts[1:]] + [max(self.intentions, default=0) + 1]
        return [(label, start, end) for (label, start), end in zip(starts, ends, strict=False)]


def read_cholect50(root: Path) -> list[Video]:
    """Each video that has a file in `<root>/labels`."""
    paths = sorted((root / "labels").glob("VID*.json"))
    if not paths:
        raise InputError(f"{root} is not a CholecT50 folder: it has no labels/VID*.json.")
    return [_read_video(path) for path in paths]


def _read_video(path: Path) -> Video:
    folds = {f"VID{number:02d}": fold for fold, numbers in FOLDS.items() for number in numbers}
    if path.stem not in folds:
        raise InputError(f"{path}: {path.stem} is in none of CholecT50's folds.")
    intentions, instruments, current = {}, {}, ""
    try:
        document = json.loads(read_text(path))
        triplets = {
            int(k): tuple(name.split(",")) for k, name in document["categories"]["triplet"].items()
        }
        for second, rows in sorted(
            (int(key), rows) for key, rows in document["annotations"].items()
        ):
            shown = [triplets.get(int(row[0])) for row in rows if int(row[-1]) == _CALOT_PHASE]
            actions = {triplet[1:] for triplet in shown if triplet}
            if labels := [label for action, label in INTENTIONS.items() if action in actions]:
                # Where two instruments act at once, the intention under way goes on.
                intentions[second] = current = current if current in labels else labels[0]
                instruments[second] = sorted({triplet[0] for triplet in shown if triplet})
    except (ValueError, OverflowError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not a CholecT50 label file: {error!r}.") from error
    return Video(path.stem, folds[path.stem], intentions, instruments)
