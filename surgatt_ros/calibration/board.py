"""The ChArUco board: its geometry, its print, and its corners in an image."""

from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from surgatt_ros.data.files.outputs import replacing
from surgatt_ros.data.frames.images import Pixels
from surgatt_ros.errors import InputError
from surgatt_ros.settings import Settings

_MIN_CORNERS = 12  # Twice what a pose has of freedoms.
_MARKER_SHARE = 0.75  # Of a square's side, as the command's help says.
_PRINT_PX_MM = 24  # About 600 dots an inch.
_PAGE_MM = (270, 195)  # It fits on A4 and on Letter.
_MARGIN_MM = 15  # It holds the caption.


class Corners(NamedTuple):
    """Those of the board's squares that one image shows."""

    points_m: NDArray[np.float32]
    """(N, 3), on the board."""
    pixels: NDArray[np.float32]
    """(N, 2), in the image."""


class Board(Settings):
    """A ChArUco board. The default one fills a scope's view from about 6 cm."""

    columns: int = Field(15, ge=4, le=40)
    rows: int = Field(11, ge=4, le=40)
    square_mm: float = Field(6.0, ge=1, le=100)
    marker_mm: float | None = Field(None, gt=0)
    dictionary: str = "4X4_100"
    legacy: bool = False
    """OpenCV before 4.6 began an even number of rows with a marker, and not a black square."""

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        if not hasattr(cv2.aruco, f"DICT_{self.dictionary}"):
            raise ValueError(f"dictionary {self.dictionary} is not one of OpenCV's, like 5X5_250")
        if len(self._markers.bytesList) < self.columns * self.rows // 2:
            raise ValueError(f"dictionary {self.dictionary} has too few markers for this board")
        if (self.marker_mm or 0) >= self.square_mm:
            raise ValueError("markers must be smaller than the squares")
        return self

    @property
    def _markers(self) -> Any:
        return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, f"DICT_{self.dictionary}"))

    @cached_property
    def _board(self) -> Any:
        marker_mm = self.marker_mm or _MARKER_SHARE * self.square_mm
        size = (self.columns, self.rows)
        board = cv2.aruco.CharucoBoard(size, self.square_mm / 1e3, marker_mm / 1e3, self._markers)
        board.setLegacyPattern(self.legacy)
        return board

    def layouts(self) -> list["Board"]:
        """The ways in which it may have been printed."""
        other = Board.parse(self.model_dump() | {"legacy": not self.legacy})
        return [self] if self.rows % 2 else [self, other]

    def find(self, image: Pixels) -> Corners | None:
        """None unless enough of the board is in view to give its pose."""
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        detector: Any = cv2.aruco.CharucoDetector(self._board)
        pixels, ids, _, _ = detector.detectBoard(grey)
        if ids is None or len(ids) < _MIN_CORNERS:
            return None
        points = np.array(self._board.getChessboardCorners(), np.float32)[ids.ravel()]
        if np.linalg.svd(points - points.mean(0), compute_uv=False)[1] < 2e-3 * self.square_mm:
            return None  # They lie in one or two rows.
        return Corners(points, pixels.reshape(-1, 2))

    def draw(self, square_px: int) -> Pixels:
        """In grey, with no margin."""
        size = (self.columns * square_px, self.rows * square_px)
        return cast(Pixels, self._board.generateImage(size))

    def write_pdf(self, path: Path) -> None:
        """A page to print at 100 %. Raises InputError if the board does not fit on it."""
        from PIL import Image

        width_mm, height_mm = self.columns * self.square_mm, self.rows * self.square_mm
        if width_mm > _PAGE_MM[0] - 2 * _MARGIN_MM or height_mm > _PAGE_MM[1] - 2 * _MARGIN_MM:
            raise InputError(f"A board of {width_mm:g} by {height_mm:g} mm does not fit on a page.")
        square_px = round(self.square_mm * _PRINT_PX_MM)
        px_mm, board = square_px / self.square_mm, self.draw(square_px)
        page = np.full((round(_PAGE_MM[1] * px_mm), round(_PAGE_MM[0] * px_mm)), 255, np.uint8)
        top, left = (np.subtract(page.shape, board.shape) // 2).tolist()
        page[top : top + board.shape[0], left : left + board.shape[1]] = board
        caption = (
            f"ChArUco {self.columns} x {self.rows}, {self.square_mm:g} mm squares, "
            f"{self.dictionary}. Print at 100 %: the board is {width_mm:g} mm wide."
        )
        place = (round(_MARGIN_MM * px_mm), round(page.shape[0] - 6 * px_mm))
        cv2.putText(page, caption, place, cv2.FONT_HERSHEY_SIMPLEX, 3, (0,), 6)
        with replacing(path) as partial:
            Image.fromarray(page > 127).save(partial, "PDF", resolution=25.4 * px_mm)
