"""Labelled frames side by side, for a person to check."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from surgatt_ros.data.frames.images import Pixels, write_image
from surgatt_ros.data.frames.resizing import resize
from surgatt_ros.data.instruments import Tool
from surgatt_ros.drawing.overlay import AMBER, BLACK, CYAN, GREEN, WHITE, draw_box

_COLUMNS = 5  # Of tiles, which then fill a screen that is 1920 pixels wide.
_ROWS = 6
_WIDTH = 360  # Of a tile, in pixels.

Shown = tuple[Tool, NDArray[np.bool_], bool]
"""An instrument, its mask, and whether it works."""


class ContactSheets:
    """Writes each sheet when it is full, named by its first frame. `flush` writes the last."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._tiles: dict[int, Pixels] = {}
        self._size: tuple[int, int] | None = None

    def add(self, frame: int, image: Pixels, shown: Iterable[Shown], is_doubtful: bool) -> None:
        """Add one frame. A doubtful one gets an amber border."""
        height = max(1, round(_WIDTH * image.shape[0] / image.shape[1]))
        self._size = size = self._size or (_WIDTH, height)
        self._tiles[frame] = tile = resize(image, size).copy()
        for tool, mask, is_working in shown:
            colour = GREEN if is_working else CYAN
            small = cv2.resize(mask.astype(np.uint8), size)
            edges, _ = cv2.findContours(small, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(tile, edges, -1, colour)
            draw_box(tile, tool.box, colour, 2 if is_working else 1)
            if tool.tip:
                tip = np.multiply(tool.tip, size).astype(int).tolist()
                cv2.circle(tile, tip, 5, BLACK, cv2.FILLED, cv2.LINE_AA)
                cv2.circle(tile, tip, 3, WHITE, cv2.FILLED, cv2.LINE_AA)
        cv2.rectangle(tile, (0, 0), size, AMBER if is_doubtful else BLACK, 10 if is_doubtful else 2)
        caption = f"{frame}{' check' * is_doubtful}"
        (across, _), _ = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, 0.6, 1)
        cv2.rectangle(tile, (0, 0), (across + 12, 24), BLACK, cv2.FILLED)
        cv2.putText(tile, caption, (6, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.6, WHITE, 1, cv2.LINE_AA)
        if len(self._tiles) == _COLUMNS * _ROWS:
            self.flush()

    def flush(self) -> None:
        """Write the sheet, if it has a frame."""
        if tiles := list(self._tiles.values()):
            tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMNS)
            rows = [np.hstack(tiles[at : at + _COLUMNS]) for at in range(0, len(tiles), _COLUMNS)]
            write_image(self._folder / f"sheet_{min(self._tiles):06d}.jpg", np.vstack(rows))
            self._tiles = {}
