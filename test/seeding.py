"""Stand-ins for the releases' weights, which are too large to store."""

import json
import math
import re
import shutil

import numpy as np
from safetensors.numpy import save_file


def seeded_model(stored, folder):
    """A model folder with the manifest and the tensors that `stored` lists, filled from a seed."""
    random, weights = np.random.RandomState(0), {}  # Its stream is the same in every NumPy.
    for line in (stored / "tensors.txt").read_text().splitlines():
        name, kind, shape = line.split(" ", 2)
        shape = json.loads(shape)
        values = np.asarray(random.uniform(-1, 1, shape))
        if len(shape) > 1:  # A kernel keeps the scale of its input.
            values *= math.sqrt(3 / math.prod(shape[1:]))
        else:
            values = values / 4 + name.endswith(("weight", "running_var"))
        if re.search(r"cv3\.\d\.2\.bias", name):  # Or every score would be 1, and tie.
            values -= 4
        if "dfl" in name:  # The detector's bins of distance are fixed.
            values = np.arange(values.size).reshape(shape)
        weights[name] = np.asarray(values, kind)
    folder.mkdir()
    save_file(weights, folder / "weights.safetensors")
    shutil.copy(stored / "manifest.json", folder)
    return folder


def pictures():
    """Two frames of coloured blocks."""
    blocks = np.random.RandomState(1).randint(0, 256, (2, 6, 10, 3)).astype(np.uint8)
    return blocks.repeat(32, axis=1).repeat(32, axis=2)
