"""Labels in the archive format that CVAT calls YOLO 1.1."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from surgatt_ros.data.files.renaming import replacing


def write_cvat_archive(path: Path, labels: Mapping[str, Path]) -> None:
    """`labels` has each image's file name, and its YOLO label file."""
    with replacing(path) as partial, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("obj.names", "attention\n")
        archive.writestr("obj.data", "classes = 1\nnames = obj.names\ntrain = train.txt\n")
        archive.writestr("train.txt", "".join(f"obj_train_data/{name}\n" for name in labels))
        for label in labels.values():
            archive.write(label, f"obj_train_data/{label.name}")
