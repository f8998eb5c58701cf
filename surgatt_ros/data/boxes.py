"""Boxes, by their centre, in fractions of the image."""

from typing import NamedTuple

_ROUNDING = 0.01  # Of the image. An edge is off by no more if its label has two decimals.


class Box(NamedTuple):
    """`x` and `width` are fractions of the image's width, and the others of its height."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def from_corners(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        """The box with these edges."""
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
        """Whether the point is inside the box, or on its edge."""
        return abs(x - self.x) <= self.width / 2 and abs(y - self.y) <= self.height / 2

    def is_on(self, other: "Box") -> bool:
        """Whether either holds the other's centre, as two boxes on one instrument do."""
        return self.contains(other.x, other.y) or other.contains(self.x, self.y)

    def iou(self, other: "Box") -> float:
        """The area of the intersection over that of the union."""
        a, b = self.corners, other.corners
        width = max(0.0, min(a[2], b[2]) - max(a[0], b[0]))
        height = max(0.0, min(a[3], b[3]) - max(a[1], b[1]))
        union = self.width * self.height + other.width * other.height - width * height
        return width * height / union if union > 0 else 0.0


def as_fraction(name: str, value: float) -> float:
    """A label's value in 0..1. Raises ValueError if it is further out than rounding explains."""
    if not -_ROUNDING <= value <= 1 + _ROUNDING:
        raise ValueError(
            f"{name} {value:g} is not in 0..1. Labels are fractions of the image, not pixels."
        )
    return min(max(value, 0.0), 1.0)
