"""package.xml, CMake and the Python metadata describe one package, and the set-up's scripts."""

import ast
import os
import platform
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from surgatt_ros import __version__

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MANIFEST = ElementTree.parse(ROOT / "package.xml").getroot()
FROM_PIP = {canonicalize_name(r.name): r for r in map(Requirement, PROJECT["dependencies"])}
FROM_ROSDEP = {entry.text for tag in ("depend", "exec_depend") for entry in MANIFEST.iter(tag)}


def imported_modules():
    found = set()
    for path in [*ROOT.glob("surgatt_ros/**/*.py"), *ROOT.glob("launch/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found.add(node.module.partition(".")[0])
    return found - sys.stdlib_module_names - {"surgatt_ros"}


def test_the_three_descriptions_agree():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert MANIFEST.findtext("name") == PROJECT["name"] == citation["title"]
    assert MANIFEST.findtext("version") == __version__ == citation["version"]
    assert MANIFEST.findtext("license") == PROJECT["license"] == citation["license"]
    assert MANIFEST.findtext("description") == PROJECT["description"] == citation["abstract"]
    maintainers = [{"name": m.text, "email": m.get("email")} for m in MANIFEST.iter("maintainer")]
    assert maintainers == PROJECT["maintainers"]


def test_every_import_is_declared_to_pip_or_rosdep():
    # Pinocchio lies outside site-packages, and Gazebo has an environment of its own.
    providers = {**packages_distributions(), "pinocchio": ["pin"], "yaml": ["pyyaml"]}
    extras = (PROJECT["optional-dependencies"][extra] for extra in ("label", "gym"))
    declared = FROM_PIP.keys() | {Requirement(r).name for extra in extras for r in extra}
    undeclared = {
        module
        for module in imported_modules() - FROM_ROSDEP - {"gz"}
        if not declared & set(map(canonicalize_name, [module, *providers.get(module, [])]))
    }
    assert not undeclared


def test_libraries_from_apt_are_pips_too():
    names = {key.removeprefix("python3-") for key in FROM_ROSDEP if key.startswith("python3-")}
    assert names
    assert all({name, f"py{name}"} & FROM_PIP.keys() for name in names)


@pytest.mark.parametrize("file", ["constraints.txt", "constraints-jazzy.txt"])
def test_pinned_versions_are_allowed_ones(file):
    pins = re.findall(r"^([\w-]+)==(\S+)", (ROOT / file).read_text(), re.MULTILINE)
    shared = [(name, version.replace("*", "0")) for name, version in pins if name in FROM_PIP]
    assert shared
    assert all(version in FROM_PIP[name].specifier for name, version in shared)


def test_colcon_and_pip_install_the_same_executables():
    cmake = (ROOT / "CMakeLists.txt").read_text()
    modules = dict(re.findall(r"^install_executable\((\w+) ([\w.]+)", cmake, re.MULTILINE))
    for nodes, folder in re.findall(r"foreach\(node ([^)]+)\)\n.* ([\w.]+)\$\{node\} ", cmake):
        modules |= {f"{node}_node": folder + node for node in nodes.split()}
    assert {name: f"surgatt_ros.{m}:main" for name, m in modules.items()} == PROJECT["scripts"]
    for module in modules.values():
        assert (
            "\ndef main(" in (ROOT / "surgatt_ros" / f"{module.replace('.', '/')}.py").read_text()
        )


def test_colcons_executable_starts_nothing_in_a_worker_process():
    script = (ROOT / "scripts/executable.in").read_text().replace("@module@", "cli.main")
    scope = {"__name__": "__mp_main__"}
    exec(script, scope)  # Running `main` would exit, for want of a command.
    assert callable(scope["main"])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Only x86-64 builds the messages.")
def test_a_missing_compiler_is_named_with_its_command(tmp_path):
    for program in ("bash", "uname", "make"):
        (tmp_path / program).symlink_to(shutil.which(program))
    environment = {**os.environ, "PATH": str(tmp_path), "PYTHON": sys.executable}
    done = subprocess.run(
        [ROOT / "scripts/system_packages.sh"], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert re.search(r"sudo apt install .*cmake g\+\+(?! make)", done.stderr)
