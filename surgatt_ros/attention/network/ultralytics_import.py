"""ultralytics, imported so that it sends no analytics and downloads or installs nothing."""

import os

from surgatt_ros.data.files.resources import cache_folder

os.environ.update(
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_VERBOSE="false",
    ULTRALYTICS_SAFE_LOAD="true",  # No eval() of a model's text, and no pickle of unknown classes.
    YOLO_CONFIG_DIR=str(cache_folder("ultralytics")),
)

from ultralytics.nn.modules import Conv, Detect, v10Detect
from ultralytics.nn.tasks import DetectionModel, load_checkpoint, yaml_model_load
from ultralytics.utils.loss import v8DetectionLoss
from ultralytics.utils.tal import TaskAlignedAssigner, make_anchors

__all__ = [
    "Conv",
    "Detect",
    "DetectionModel",
    "TaskAlignedAssigner",
    "load_checkpoint",
    "make_anchors",
    "v8DetectionLoss",
    "v10Detect",
    "yaml_model_load",
]
