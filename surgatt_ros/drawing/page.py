"""A self-contained HTML page of tables and pictures. All text is escaped."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import jinja2
from matplotlib.figure import Figure

from surgatt_ros.data.files.text import write_text
from surgatt_ros.data.frames.images import Pixels

Illustration = tuple[str, Figure | Pixels | None]
"""A caption, and its picture if there is one."""


@dataclass(frozen=True)
class Section:
    """A heading, and under it any text, table and pictures. A row has its cells by column."""

    heading: str
    text: str = ""
    rows: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    columns: Sequence[str] = ()
    pictures: Sequence[Illustration] = ()
    galleries: Mapping[str, Sequence[Illustration]] = field(default_factory=dict)
    """Small pictures, in columns side by side, each under its name."""


def write_page(path: Path, title: str, sections: Sequence[Section]) -> None:
    """Write a report. Every report is made by this."""
    write_template(path, "page.html", title=title, sections=sections)


def write_template(path: Path, name: str, **values: Any) -> None:
    """Fill in one of the HTML templates of this folder."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True
    )
    environment.filters.update(cell=_cell, embedded=_embedded)
    write_text(path, environment.get_template(name).render(values))


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return " to ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.1f}" if abs(value) >= 5 else f"{value:.3f}"
    return "-" if value is None else str(value)


def _embedded(picture: Figure | Pixels) -> str:
    if isinstance(picture, Figure):
        buffer = io.BytesIO()
        with warnings.catch_warnings():  # The tables still show a name that the font lacks.
            warnings.filterwarnings("ignore", "Glyph .* missing")
            picture.savefig(buffer, format="png")
        kind, data = "png", buffer.getvalue()
    else:
        kind, data = "jpeg", cv2.imencode(".jpg", picture)[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
