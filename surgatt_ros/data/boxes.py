"""Boxes, by their centre, in fractions of the image."""

from typing import NamedTuple


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @classmethod
    def from_corners(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        return cls((left + right) / 2, (top + bottom) / 2, right - left, bottom - top)

    @property
    def corners(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        dx, dy = self.width / 2, self.height / 2
        return self.x - dx, self.y - dy, self.x + dx, self.y + dy

    def inside(self) -> "Box":
        """The part that lies in the image."""
        return Box.from_corners(*(min(1.0, max(0.0, edge)) for edge in self.corners))

    def contains(self, x: float, y: float) -> bool:
        return abs(x - self.x) <= self.width / 2 and abs(y - self.y) <= self.height / 2

    def is_on(self, other: "Box") -> bool:
        """Whether either holds the other's centre, as two boxes on one instrument do."""
        return self.contains(other.x, other.y) or other.contains(self.x, self.y)

    def iou(self, other: "Box") -> float:
        a, b = self.corners, other.corners
        width = max(0.0, min(a[2], b[2]) - max(a[0], b[0]))
        height = max(0.0, min(a[3], b[3]) - max(a[1], b[1]))
        union = self.width * self.height + other.width * other.height - width * height
        return width * height / union if union > 0 else 0.0
