"""The page that `surgatt eval attention` writes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from surgatt_ros.data.frames.images import read_image
from surgatt_ros.data.labels.attention import LabelledFrame
from surgatt_ros.drawing.overlay import GREEN, WHITE
from surgatt_ros.drawing.page import Section, write_page
from surgatt_ros.drawing.plots import error_curves
from surgatt_ros.evaluation.attention.predictions import Prediction, error_px
from surgatt_ros.evaluation.attention.saliency import METRICS
from surgatt_ros.evaluation.thumbnails import LEFT_OUT, Still, thumbnail

ACCURACY = ("error_px", "error_interval_px", "median_px", "inside", "iou", *METRICS)
OVER_TIME = ("error_with_reference_px", "jitter_px", "lag_s", "valid_with_box", "valid_when_empty")
_WORST = 12  # Frames that are shown.


def write_report(
    path: Path,
    results: Mapping[str, Any],
    frames: Sequence[LabelledFrame],
    methods: Mapping[str, Sequence[Prediction]],
    main: str,
    all_pictures: bool = False,
) -> None:
    """`main` names the method whose worst frames are shown."""
    rows = results["methods"]
    errors = {
        name: {
            i: error_px(predictions[i].box, frame.box)
            for i, frame in enumerate(frames)
            if frame.box
        }
        for name, predictions in methods.items()
    }
    worst = []
    for index in sorted(errors[main], key=errors[main].__getitem__, reverse=True)[:_WORST]:
        frame = frames[index]
        boxes = ((frame.box, WHITE), (methods[main][index].box, GREEN))
        still = Still(read_image(frame.image), [(box, colour) for box, colour in boxes if box])
        caption = f"{frame.video}, frame {frame.frame}: {errors[main][index]:.0f} px"
        worst.append((caption, thumbnail(still, all_pictures=all_pictures)))
    small = results["frames_too_small_for_nss"]
    sections = [
        Section(
            "Accuracy",
            f"All {results['frames_with_box']} frames with a box count, valid or not. Errors are "
            "between box centres at 960x540, with a 95 % block-bootstrap interval. The oracles "
            "see the label."
            + f" In {small} frames the label is too small for NSS to be above 0."
            * bool(small),
            rows,
            ACCURACY,
            [("", error_curves({name: list(values.values()) for name, values in errors.items()}))],
        ),
        Section(
            "Over time, and validity",
            f"{results['frames_with_reference']} frames had a reference, and "
            f"{results['frames_empty']} "
            "more are empty. Jitter is motion between neighbours that the label does not share. "
            "Lag needs labels at most 0.2 s apart.",
            rows,
            OVER_TIME,
        ),
        Section(
            "Recall at K",
            "The share of frames in which one of the top K proposals has an IoU of 0.5.",
            {"recall": results["recall_at_k"]},
            list(results["recall_at_k"]),
        ),
        *(
            Section(
                video,
                "",
                {name: row["videos"][video] for name, row in rows.items()},
                ("frames", *ACCURACY),
            )
            for video in rows[main]["videos"]
        ),
        Section(
            "The worst frames",
            f"The label is white, and “{main}” is green. {LEFT_OUT}",
            pictures=worst,
        ),
    ]
    if found := results.get("instruments"):
        text = "Against `tools.csv`. An instrument is found if a reported box has an IoU of 0.3."
        sections.insert(2, Section("Every instrument", text, found, list(found[main])))
    write_page(path, f"Attention on the {results['split']} split", sections)
