import fcntl
import importlib.util
import os
from pathlib import Path

import pytest
from hypothesis import settings
from rendering import write_data_set, write_video

from surgatt_ros.cli.main import main

DATA = Path(os.environ.get("SURGATT_DATA") or Path(__file__).parents[2] / "shared" / "data")
HAS_ROS = all(map(importlib.util.find_spec, ("rclpy", "surgatt_ros.msg")))
SLOW = (
    "nodes/",
    "launch/",
    "gazebo]",
    "test_api.py",
    "test_offline.py",
    "attention/test_engines.py",
    "cli/test_calibrate.py",
    "cli/test_eval_bag.py",
    "control/test_real_joints.py",
    "training/test_runs.py",
    "test_hook_is_tracked",
    "test_no_episode_breaks_a_limit",
    "test_trocar_never_steers",
    "test_decoders_meet_their_bars",
)
"""`make quick` leaves out a test that has one of these in its path or name, or the mark `slow`."""

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
collect_ignore = [] if HAS_ROS else ["nodes"]


def pytest_report_header():
    return [
        f"real data: {DATA if DATA.is_dir() else 'absent, so its tests are skipped'}",
        f"ROS 2: {'present' if HAS_ROS else 'absent, so test/nodes is left out'}",
    ]


@pytest.hookimpl(tryfirst=True)  # Before `-m` and pytest-xdist read the marks.
def pytest_collection_modifyitems(config, items):
    """A file whose tests share a fixture, such as a started graph, runs on one worker."""
    sharing = {item.path for item in items if "module" in _fixture_scopes(item)}
    for item in items:
        if any(part in item.nodeid for part in SLOW):
            item.add_marker("slow")
        if item.path in sharing and config.pluginmanager.hasplugin("xdist"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


def _fixture_scopes(item):
    return {fixtures[-1].scope for fixtures in item._fixtureinfo.name2fixturedefs.values()}


@pytest.fixture(scope="session", autouse=True)
def no_ports_at_home(tmp_path_factory):
    """For the nodes that several tests share."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def own_ports(tmp_path_factory, monkeypatch):
    """No test finds a port that another test, or the user, has left."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(autouse=True)
def turn(request, tmp_path_factory):
    """A test that is marked `alone` keeps the gate while it waits, so that no other starts."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if hasattr(request.config, "workerinput") else folder
    is_alone = request.node.get_closest_marker("alone")
    with (folder / "gate").open("w") as gate, (folder / "room").open("w") as room:
        fcntl.flock(gate, fcntl.LOCK_EX)
        fcntl.flock(room, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        fcntl.flock(gate, fcntl.LOCK_UN)
        yield
        fcntl.flock(room, fcntl.LOCK_UN)  # A forked process that lives on would keep it.


@pytest.fixture
def real_data(request):
    if not DATA.is_dir():
        if os.environ.get("SURGATT_REQUIRE_DATA"):
            pytest.fail(f"{DATA} is missing")
        pytest.skip(f"{request.node.name} needs the real data: set SURGATT_DATA")
    return DATA


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4", frames=50)


@pytest.fixture(scope="session")
def data_set(tmp_path_factory):
    return write_data_set(tmp_path_factory.mktemp("data_set"))


@pytest.fixture
def surgatt(capsys):
    """Run a command in this process, and return what it printed."""

    def run(*arguments):
        main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run


@pytest.fixture
def refused(surgatt):
    """Run a command that must fail with one line, and return that line."""

    def run(*arguments):
        with pytest.raises(SystemExit) as raised:
            surgatt(*arguments)
        assert raised.value.code.startswith("error: ")
        assert "\n" not in raised.value.code
        return raised.value.code

    return run
