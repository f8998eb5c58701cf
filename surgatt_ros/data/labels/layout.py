"""Which images of a data set make up each split, and which of those each video."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from surgatt_ros.data.files.text import read_text
from surgatt_ros.data.frames.images import IMAGE_SUFFIXES
from surgatt_ros.data.frames.names import by_number, in_order, original_stems, video_names
from surgatt_ros.data.labels.data_yaml import SPLITS, DataYaml, read_data_yaml, split_name
from surgatt_ros.errors import InputError, warn

UNRELATED_FRAMES = 100
"""Training never pairs frames that are this far apart."""


@dataclass
class Video:
    """The images of one split that come from one video."""

    name: str
    has_folder: bool
    """If not, only the images' names say that they belong together."""
    images: list[Path] = field(default_factory=list)

    def __str__(self) -> str:
        return str(self.folder) if self.has_folder else f"{self.name} in {self.folder}"

    @property
    def folder(self) -> Path:
        """Where its first image lies."""
        return self.images[0].parent

    def numbered(self) -> dict[int, Path]:
        """By frame number. Where an export holds several copies of a frame, each is flipped or
        cropped in its own way, so all the images are numbered as unrelated ones.
        """
        if not self.has_folder and len(self.images) == 1 and not _has_number(self.images[0]):
            return {0: self.images[0]}
        originals = dict(zip(self.images, original_stems(self.images), strict=True))
        copies = defaultdict(list)
        for image, stem in originals.items():
            copies[stem].append(image)
        if len(copies) == len({image.stem for image in self.images}):
            return by_number(in_order(self.images))
        firsts = in_order([images[0] for images in copies.values()])
        ordered = (image for first in firsts for image in copies[originals[first.path]])
        return {place * UNRELATED_FRAMES: image for place, image in enumerate(ordered)}


class Layout:
    """A split is `images/<split>`, `<split>/images`, or what `data.yaml` says.

    It holds a folder for each video, or the images themselves.
    """

    def __init__(self, data: Path) -> None:
        """`data` is the data set's folder, or its YAML file."""
        description = read_data_yaml(data)
        self.root = description.path.parent
        self.key_point_values = description.key_point_values
        folders = _split_folders(self.root)
        split_of = _assign(folders, description)
        self.splits: dict[str, dict[str, Video]] = {}
        """Each split's videos, by name."""
        loose = [image for image in split_of if image.parent.parent not in folders]
        names = dict(zip(loose, video_names(loose), strict=True))
        for image, split in sorted(split_of.items()):
            place = image.parent.parent if image.parent.name == "images" else image.parent
            name = names.get(image) or place.absolute().name
            videos = self.splits.setdefault(split, {})
            videos.setdefault(name, Video(name, image not in names)).images.append(image)


def root_of(data: Path) -> Path:
    """The folder of a data set that may be given by its YAML file."""
    return data.parent if data.is_file() else data


def label_folder(images: Path) -> Path:
    """Outside any folder named `images`, labels lie beside their images."""
    return _mirror(images, "labels") or images


def mask_folder(images: Path) -> Path:
    """Where the masks of a folder's images are, if they have any."""
    return _mirror(images, "masks") or images.parent / "masks" / images.name


def _mirror(folder: Path, kind: str) -> Path | None:
    images = next((place for place in (folder, *folder.parents) if place.name == "images"), None)
    return images and images.with_name(kind) / folder.relative_to(images)


def _split_folders(root: Path) -> dict[Path, str]:
    """The split that each folder's name gives. Images that were never split are for training."""
    folders = {path: split_name(path.name) for path in root.glob("images/[!.]*/")}
    beside = {path: split_name(path.parent.name) for path in root.glob("[!.]*/images/")}
    if (root / "images").is_dir():  # Then other folders are the user's own.
        beside = {path: split for path, split in beside.items() if split in SPLITS}
    return dict(sorted((folders | beside).items())) or {root / "images": "train"}


def _assign(folders: dict[Path, str], description: DataYaml) -> dict[Path, str]:
    """Each image's split. A folder that is named as one stays in it, whatever `data.yaml` says:
    ultralytics insists on a `val`, so many such files give the training or the test images as that.
    """
    split_of: dict[Path, str] = {}
    named = {folder.resolve() for folder, split in folders.items() if split in SPLITS}
    places = {split: _places(description, split) for split in SPLITS}
    described = [s for s in SPLITS if any(place.resolve() not in named for place in places[s])]
    for split in described:
        for place in places[split]:
            for image in _images_in(place) if place.is_dir() else _listed(place, description):
                split_of.setdefault(image, split)
    taken = {image.resolve() for image in split_of}
    for folder, split in folders.items():
        rest = [image for image in _images_in(folder) if not taken or image.resolve() not in taken]
        if split not in described:
            split_of |= dict.fromkeys(rest, split)
        elif rest:
            warn(f"{description.path} leaves out {len(rest)} images of {folder}.")
    if "val" in description.entries and not places["val"] and "val" not in folders.values():
        warn(f"{description.path} gives {description.entries['val'][0]} as val, which is missing.")
    return split_of


def _places(description: DataYaml, split: str) -> list[Path]:
    """None may exist, since Roboflow names splits that it does not export."""
    found = {entry: description.locate(entry) for entry in description.entries.get(split, ())}
    places = [place for place in found.values() if place]
    if places and (missing := [entry for entry, place in found.items() if not place]):
        raise InputError(f"{description.path}: {missing[0]} does not exist. Correct or remove it.")
    return places


def _listed(path: Path, description: DataYaml) -> Iterator[Path]:
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if entry := line.strip():
            image = description.locate(entry, path.parent)
            if image is None or image.suffix.lower() not in IMAGE_SUFFIXES:
                raise InputError(
                    f"{path}, line {number}: there is no image {entry[:200]}. Correct or remove it."
                )
            yield image


def _images_in(folder: Path) -> Sequence[Path]:
    """Its own, and those of the videos' folders in it."""
    paths = (path for place in (folder, *folder.glob("[!.]*/")) for path in place.glob("[!.]*"))
    return [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES]


def _has_number(image: Path) -> bool:
    return any(map(str.isdigit, original_stems([image])[0]))
