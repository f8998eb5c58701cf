"""A robot's description as its maker ships it, cut down to the chain from the base to one link."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers import expat

import pinocchio as pin
import yaml

from surgatt_ros.data.files.text import read_text
from surgatt_ros.errors import SettingError

_ENDLESS_RAD = 1000.0  # A continuous joint's range to each side. Finite, so that its middle exists.
_MAX_FILE_BYTES = 8 * 2**20  # As the manual says.
_UR_LINKS = {
    "shoulder_pan_joint": "shoulder",
    "shoulder_lift_joint": "upper_arm",
    "elbow_joint": "forearm",
    **{f"wrist_{number}_joint": f"wrist_{number}" for number in (1, 2, 3)},
}


class Limits(NamedTuple):
    """A joint's, as the description gives them, in rad or m."""

    lower: float
    upper: float
    speed: float
    """Infinite if the description gives none, or zero, as exporters from CAD do."""
    slides: bool


class Coupling(NamedTuple):
    """A joint of the chain stands at `factor` times the `driver`, plus `offset`."""

    driver: str
    factor: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Chain:
    """The part of a description that moves the tip."""

    links: list[Element]
    """From the root to the tip's link, as in the description."""
    joints: list[Element]
    """Those between them."""
    couplings: dict[str, Coupling]
    """For each of them that moves. A joint that mimics none is its own driver."""
    drivers: dict[str, Limits]
    """The joints that are commanded. One may lie outside the chain, and be mimicked in it."""

    def urdf(self) -> Element:
        """The bare kinematics, with free joints and numbered names that any engine takes."""
        root = Element("robot", name="arm")
        add = ElementTree.SubElement
        add(root, "link", name="surgatt_link_0")
        for number, given in enumerate(self.joints, 1):
            kind = given.attrib["type"].replace("continuous", "revolute")
            joint = add(root, "joint", name=f"surgatt_joint_{number}", type=kind)
            add(joint, "parent", link=f"surgatt_link_{number - 1}")
            add(joint, "child", link=f"surgatt_link_{number}")
            joint.extend(given.findall("origin"))
            if kind != "fixed":
                joint.extend(given.findall("axis"))
                add(joint, "limit", lower="-1e4", upper="1e4", effort="1e9", velocity="1e9")
            add(root, "link", name=f"surgatt_link_{number}")
        return root


class Description:
    """A URDF or xacro file. Its meshes are never opened. Raises SurgattError."""

    def __init__(self, path: Path, xacro_arguments: Mapping[str, str] | None = None) -> None:
        self.path = path
        text = re.sub(r"<!--.*?-->", _blank, read_text(path, _MAX_FILE_BYTES), flags=re.S)
        if xacro_arguments or "<xacro:" in text or path.suffix == ".xacro":
            text = _expand(path, text, xacro_arguments or {})
        builder, parser = ElementTree.TreeBuilder(), expat.ParserCreate()
        # Without namespaces, because Gazebo's tags often use a prefix that nothing declares.
        parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
        try:
            parser.Parse(text.lstrip(), True)
        except expat.ExpatError as error:
            raise SettingError(f"{path} is not a valid URDF: {error}.") from error
        root = builder.close()
        self._links = {link.get("name", ""): link for link in root.findall("link")}
        self._joints = {joint.get("name", ""): joint for joint in root.findall("joint")}
        if not (self._links and self._joints):
            raise SettingError(
                f"{path} is not a valid URDF: it has no joints. If it only defines macros, "
                "give the file that calls them."
            )
        colours = {material.get("name"): material for material in root.findall("material")}
        for material in root.iterfind("link/visual/material"):
            if not len(material):
                material.extend(colours.get(material.get("name"), ()))

    def calibrate_ur(self, path: Path) -> None:
        """Take the joints' origins from the file that Universal Robots' `ur_calibration` writes."""
        try:
            measured = yaml.safe_load(read_text(path, _MAX_FILE_BYTES))["kinematics"]
            origins = {
                joint: [
                    float(measured[link][key]) for key in ("x", "y", "z", "roll", "pitch", "yaw")
                ]
                for joint, link in _UR_LINKS.items()
            }
        except (yaml.YAMLError, KeyError, TypeError, ValueError) as error:
            raise SettingError(
                f"{path} lacks x, y, z, roll, pitch and yaw for each of "
                f"{', '.join(_UR_LINKS.values())}. Give the file that ur_calibration wrote."
            ) from error
        for ending, numbers in origins.items():
            found = [joint for name, joint in self._joints.items() if name.endswith(ending)]
            if len(found) != 1:
                raise SettingError(
                    f"{self.path} has {len(found)} joints named like {ending}, and ur_calibration "
                    "is for one arm of Universal Robots."
                )
            xyz, rpy = (" ".join(map(repr, part)) for part in (numbers[:3], numbers[3:]))
            found[0][:] = [part for part in found[0] if part.tag != "origin"]
            ElementTree.SubElement(found[0], "origin", xyz=xyz, rpy=rpy)

    def chain(self, tip: str) -> Chain:
        """From the root to the link of this name."""
        above = {_attribute(joint, "child", "link"): joint for joint in self._joints.values()}
        if tip not in self._links:
            parents = {_attribute(joint, "parent", "link") for joint in self._joints.values()}
            ends = ", ".join([name for name in self._links if name not in parents][-8:])
            raise SettingError(f"tip_frame {tip} is not in {self.path}, which ends in {ends}.")
        names: list[str] = [tip]
        joints: list[Element] = []
        while names[0] in above:
            joints.insert(0, above[names[0]])
            parent = _attribute(joints[0], "parent", "link")
            if parent in names or parent not in self._links:
                raise self._invalid(joints[0], f"its parent {parent!r} is missing, or its child")
            names.insert(0, parent)
        moving = [joint for joint in joints if joint.get("type") != "fixed"]
        couplings = {joint.get("name", ""): self._coupling(joint) for joint in moving}
        drivers = {c.driver: self._limits(self._joints[c.driver]) for c in couplings.values()}
        return Chain([self._links[name] for name in names], joints, couplings, drivers)

    def model(self, chain: Chain) -> pin.Model:
        """Pinocchio's kinematics of the chain."""
        try:
            return pin.buildModelFromXML(ElementTree.tostring(chain.urdf(), "unicode"))
        except ValueError as error:
            raise SettingError(
                f"{self.path} is not a valid URDF: a joint's origin or axis is not three numbers."
            ) from error

    def _coupling(self, joint: Element) -> Coupling:
        factor, offset = 1.0, 0.0
        for _ in self._joints:
            if joint.get("type") not in ("revolute", "continuous", "prismatic"):
                raise self._invalid(joint, "it must be revolute, continuous or prismatic")
            if joint.find("mimic") is None:
                return Coupling(joint.get("name", ""), factor, offset)
            offset += factor * self._number(joint, "mimic", "offset", 0.0)
            factor *= self._number(joint, "mimic", "multiplier", 1.0)
            if (leader := _attribute(joint, "mimic", "joint")) not in self._joints:
                raise self._invalid(joint, f"it mimics {leader!r}, which is no joint")
            joint = self._joints[leader]
        raise self._invalid(joint, "it mimics itself")

    def _limits(self, joint: Element) -> Limits:
        lower, upper, speed = (
            self._number(joint, "limit", name, 0.0) for name in ("lower", "upper", "velocity")
        )
        if joint.get("type") == "continuous":
            lower, upper = -math.inf, math.inf
        lower, upper = max(lower, -_ENDLESS_RAD), min(upper, _ENDLESS_RAD)
        slides = joint.get("type") == "prismatic"
        return Limits(lower, upper, speed if speed > 0 else math.inf, slides)

    def _number(self, joint: Element, tag: str, name: str, default: float) -> float:
        with suppress(ValueError):
            if not math.isnan(value := float(_attribute(joint, tag, name) or default)):
                return value
        raise self._invalid(joint, f"the {name} of its {tag} is not a number")

    def _invalid(self, joint: Element, cause: str) -> SettingError:
        return SettingError(f"{self.path}, joint {joint.get('name')}: {cause}.")


def _blank(comment: re.Match[str]) -> str:
    """ROS takes comments that XML forbids. Their lines stay, for the line numbers of errors."""
    return "\n" * comment[0].count("\n")


def _attribute(joint: Element, tag: str, name: str) -> str:
    return next((part.get(name, "") for part in joint.findall(tag)), "")


def _expand(path: Path, text: str, arguments: Mapping[str, str]) -> str:
    import xacro
    from xacro import substitution_args

    # xacro has no hook for this, and by itself finds only packages that are built and sourced.
    own = substitution_args._eval_find
    substitution_args._eval_find = partial(_find_package, path)
    try:
        document = xacro.parse(text.lstrip())
        document.documentElement.setAttribute("name", "arm")  # UR's would need an argument for it.
        xacro.init_stacks(str(path))
        xacro.process_doc(document, mappings=dict(arguments))
        return str(document.toxml())
    except Exception as error:  # Its expressions are Python, and can raise anything.
        names = ", ".join(re.findall(r"<xacro:arg\s+name=\"([^\"]+)", text))
        cause = " ".join(str(error).split()).rstrip(".")
        advice = f" Its arguments are {names}." if names else ""
        raise SettingError(f"Cannot expand {path}: {cause}.{advice}") from error
    finally:
        substitution_args._eval_find = own


def _find_package(near: Path, name: str) -> str:
    """The folder of the package that holds the file `near`, of one beside it, or of a built one."""
    for folder in near.resolve().parents:
        if (folder / "package.xml").is_file():
            for manifest in (folder / "package.xml", *folder.parent.glob("*/package.xml")):
                with suppress(OSError, ElementTree.ParseError):
                    if ElementTree.parse(manifest).findtext("name", "").strip() == name:
                        return str(manifest.parent)
            break
    with suppress(ImportError, KeyError, OSError):
        from ament_index_python import get_package_share_directory

        return str(get_package_share_directory(name))
    raise SettingError(f"package {name} is neither sourced nor beside this file's package")
