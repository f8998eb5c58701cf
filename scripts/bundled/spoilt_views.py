"""Drawings of the views that the data lacks: a trocar's inside, the theatre, smears and smoke."""

import cv2
import numpy as np

from surgatt_ros.training.attention.augment import View, clouds, distance_from
from surgatt_ros.training.attention.benches import dry_scene, heap
from surgatt_ros.training.attention.materials import Canvas, Material, any_colour

# In blue, green and red.
DRAPES = np.array([(170, 120, 50), (140, 150, 60), (90, 120, 50), (200, 170, 130), (200, 200, 200)])
GLOVES = np.array([(215, 225, 230), (170, 205, 225), (200, 130, 80), (70, 110, 150), (90, 150, 70)])
SKINS = np.array([(150, 170, 220), (120, 160, 205), (70, 100, 150), (45, 60, 90), (50, 130, 200)])
SMEARS = np.array([(25, 25, 140), (150, 190, 225), (170, 170, 200), (60, 90, 150)])


def size_of(image):
    return image.shape[1], image.shape[0]


def as_pixels(values):
    return values.clip(0, 255).astype(np.uint8)


def one_of(colours, rng):
    return rng.choice(colours) * np.exp(rng.normal(0, 0.08, 3) + rng.normal(0, 0.15))


def is_lit(image):
    return cv2.blur(image, (5, 5)).max(2, keepdims=True) > 12


def in_smoke(image, rng):
    """Too thick to work in."""
    colour = rng.uniform(90, 225) * np.exp(rng.normal(0, 0.04, 3))
    smoke = colour * (1 + rng.uniform(0, 0.4) * (clouds(rng, size_of(image), 4) - 0.5))
    behind = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 2.5))
    return as_pixels((smoke + (behind - smoke) * rng.uniform(0, 0.17)) * is_lit(image))


def smeared(image, rng):
    """Through a film of blood, fat or mist that leaves no edge."""
    size = size_of(image)
    blurred = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.028, 0.08) * size[0]).astype(float)
    film = (clouds(rng, size, int(rng.integers(2, 6))) * rng.uniform(0, 1.2)).clip(0, 1)
    return as_pixels((blurred + (one_of(SMEARS, rng) - blurred) * film) * is_lit(image))


def inside_trocar(image, rng):
    """The frame as a glimpse at the end of a lit tube, which may be wet, bloody, dark or clear."""
    size = size_of(image)
    x, y = rng.uniform(0.3, 0.7), rng.uniform(0.15, 0.85)
    radius, distance = rng.uniform(0.03, 0.25), distance_from(size, x, y)
    centred = distance_from(size, 0.5, 0.5)
    # Nearer rings are larger, and more nearly centred on the scope.
    along = distance + (centred - distance) * (distance - radius).clip(0, 1) * rng.uniform(0, 2)
    wall = rng.uniform(50, 250) * np.exp(rng.normal(0, rng.choice((0.06, 0.25)), 3))
    for count, depth in ((4, 0.5), (rng.integers(8, 90), rng.uniform(0, 0.8) ** 2)):
        shades = rng.uniform(1 - depth, 1 + depth, count)
        wall = wall * np.interp(along, np.linspace(0, 0.7, count), shades)
    wall *= 0.7 + 0.5 * clouds(rng, size, int(rng.integers(3, 9)))
    wall += (cv2.blur(image, (7, 7)) - wall) * rng.uniform(0, 0.85) ** 2
    for colour in ((255, 255, 255), rng.uniform((10, 10, 70), (70, 90, 200))):
        square = (size[1], size[1])
        streaks = clouds(rng, square, int(rng.integers(5, 40))) * clouds(rng, square, 4)
        flags = cv2.WARP_INVERSE_MAP | cv2.WARP_FILL_OUTLIERS | cv2.INTER_LINEAR
        streaks = cv2.warpPolar(streaks, size, (x * size[0], y * size[1]), size[0], flags)
        wall += (colour - wall) * (5 * (streaks[..., None] - rng.uniform(0.35, 1))).clip(0, 1)
    side = max(4 * radius, rng.uniform(0.3, 1))
    glimpse = View(np.array([[side, 0, x - side / 2], [0, side, y - side / 2], [0, 0, 1]]))
    opening = ((radius - distance) * rng.uniform(20, 150)).clip(0, 1)
    tube = wall + (glimpse.image(image, size) * rng.uniform(0.1, 1.3) - wall) * opening
    return as_pixels(tube * (centred < rng.uniform(0.3, 0.7)))


def phantom(size, rng):
    """Imitation tissue, as of silicone or of a simple simulator."""
    colour = np.array((70, 80, 185)) * np.exp(rng.normal(0, 0.15, 3))
    for cells in rng.integers(3, 60, 2):
        shades = rng.uniform(1 - rng.uniform(0.1, 0.6), 1.2, (cells, cells * 16 // 9))
        colour = colour * cv2.resize(shades, size)[..., None]
    return as_pixels(colour)


def outside_body(tissue, rng, people=0.35):
    """`tissue` has no instrument. It lends the drawings the grain of a real camera's picture."""
    size = size_of(tissue)
    draw = (_theatre, heap, dry_scene)[rng.choice(3, p=(0.37, 0.45, 0.18))]
    image = draw(rng, size).astype(np.float32)
    grey = tissue.mean(2, keepdims=True, dtype=np.float32) + 20
    image *= (grey / cv2.blur(grey, (9, 9))[..., None]) ** rng.uniform(0, 1)
    if rng.random() < people:
        _add_person(image, rng)
    if rng.random() < 0.3:  # The scope's own light falls off quickly.
        image *= 1.3 * np.exp(-rng.uniform(0, 5) * distance_from(size, *rng.random(2)) ** 2)
    if rng.random() < 0.3:
        image = cv2.blur(image, rng.integers(1, 10, 2).tolist())
    return as_pixels(image * rng.uniform(0.6, 1.3))


def _cloth(size, colour, rng):
    folds = cv2.resize(
        rng.random((rng.integers(2, 5), rng.integers(4, 16)), np.float32), size, None, 0, 0, 2
    )
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(0, 180), 1.2)
    folds = cv2.warpAffine(folds, turn, size, borderMode=cv2.BORDER_REFLECT)[..., None]
    creases = np.abs(2 * (folds + 0.4 * clouds(rng, size, 4)) - 1.4) ** 0.6
    return colour * (1.1 - rng.uniform(0.1, 0.8) * (1 - creases))


def _theatre(rng, size):
    image = _cloth(size, one_of(DRAPES, rng), rng)
    rows, columns = np.ogrid[: size[1], : size[0]]
    for _ in range(rng.integers(3)):  # Another drape, the skin, a swab, or the room beyond.
        layer = (
            _cloth(size, one_of(DRAPES, rng), rng),
            one_of(SKINS, rng) * (0.75 + 0.4 * clouds(rng, size, 3)),
            heap(rng, size) * rng.uniform(0.2, 0.9),
        )[rng.integers(3)]
        angle, (x, y) = rng.uniform(0, 2 * np.pi), rng.random(2) * size
        beyond = ((columns - x) * np.cos(angle) + (rows - y) * np.sin(angle))[..., None]
        image += (layer - image) * (beyond + rng.uniform(0, 30) * clouds(rng, size, 3)).clip(0, 1)
    canvas = Canvas(size, rng)
    for _ in range(rng.integers(4)):  # Cables and tubes.
        path = cv2.resize(rng.uniform(-0.3, 1.3, (4, 2)), (2, 12), None, 0, 0, 2) * size
        canvas.rod(path, [rng.uniform(1, 4)] * len(path), Material.plastic(rng))
    for _ in range(rng.integers(3)):
        _add_hand(canvas, size, rng)
    things = canvas.pixels()
    image += (things[..., :3] - image) * (things[..., 3:] / 255)
    for colour in ((255, 255, 255), (30, 30, 140)):  # A lamp, and blood.
        if rng.random() < 0.3:
            spot = rng.uniform(0.03, 0.2) - distance_from(size, *rng.random(2))
            spot = (spot + 0.1 * (clouds(rng, size, 6) - 0.5)) * rng.uniform(5, 60)
            image += (colour - image) * spot.clip(0, 1)
    return image


def _add_hand(canvas, size, rng):
    glove = Material.of(rng, one_of(GLOVES, rng) / 255, rng.uniform(0, 0.3), 0.05, 0.03)
    palm, finger = rng.random(2) * size, size[0] * rng.uniform(0.13, 0.3) ** 2
    heading = rng.uniform(0, 2 * np.pi)
    wrist = palm - 9 * finger * np.array([np.cos(heading), np.sin(heading)])
    canvas.rod([wrist, palm], [2.5 * finger, 3.5 * finger], glove)
    for spread in (-1.1, -0.4, -0.1, 0.2, 0.5):
        angles = heading + spread + rng.normal(0, 0.2, 3).cumsum()
        steps = np.column_stack([np.cos(angles), np.sin(angles)]) * finger * 3
        canvas.rod(palm + steps.cumsum(0), [finger] * 3, glove)


def _add_person(image, rng):
    size = size_of(image)
    centre, radius = rng.uniform(0.2, 0.8, 2) * size, size[0] * rng.uniform(0.2, 0.55) ** 2

    def oval(x, y, width, height, colour):
        place = (centre + np.multiply(radius, (x, y))).tolist()
        cv2.ellipse(image, (place, (radius * width, radius * height), 0), colour.tolist(), -1)

    skin, dark, gown = one_of(SKINS[:4], rng), rng.uniform(10, 60) * np.ones(3), one_of(DRAPES, rng)
    oval(0, 3.4, 5, 4.5, gown if rng.random() < 0.6 else any_colour(rng) * 150)
    oval(0, -0.4, 2.2, 2.4, gown if rng.random() < 0.5 else dark)
    oval(0, 0.1, 1.9, 2.5, skin)
    oval(0, 0.35, 0.4, 0.25, skin * 0.7)
    oval(0, 0.75, 0.7, 0.15, skin * (0.5, 0.5, 0.8))
    for side in (-0.4, 0.4):
        oval(side, -0.35, 0.5, 0.08, dark)
        oval(side, -0.15, 0.4, 0.16, skin * 1.2)
        oval(side, -0.15, 0.18, 0.18, dark)
    if rng.random() < 0.5:
        oval(0, 0.75, 1.9, 1.3, one_of(DRAPES, rng))
    image *= 0.7 + 0.6 * clouds(rng, size, 6)
