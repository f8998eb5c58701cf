"""A user's own policy, in its own process, can do no harm."""

import io
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace

import measures
import numpy as np
import psutil
import pytest
from assisting import Hand, Theatre
from hypothesis import example, given
from hypothesis import strategies as st

from surgatt_ros.control.planning.planner import Planner
from surgatt_ros.control.planning.settings import PlannerSettings
from surgatt_ros.control.policies import own
from surgatt_ros.control.policies.assistant import Assistant
from surgatt_ros.control.policies.checking import checked
from surgatt_ros.control.status import PlannerState, Reason
from surgatt_ros.control.view import Urgency, View
from surgatt_ros.errors import InputError, SettingError

pytestmark = pytest.mark.slow
MOODY = """\
import os
from neighbour import NAN
from surgatt_ros.control.view import View

class Moody:
    def view(self, scene):
        match scene.intention:
            case "raise": return 1 / 0
            case "nan": return View([NAN] * 3)
            case "hang": sum(range(10**18))  # It never lets go of the interpreter's lock.
            case "exit": os._exit(3)
            case "stay": return None
        return scene.work and View(scene.work.tip_m)
"""


@pytest.fixture
def moody(tmp_path):
    (tmp_path / "neighbour.py").write_text("NAN = float('nan')")
    (path := tmp_path / "a: b.py").write_text(MOODY, "utf-8-sig", newline="\r\n")
    return f"{path}:Moody"


@pytest.fixture(scope="module")
def seen():
    theatre = Theatre(Hand((0, 10, 0, 150)))
    theatre.run(0.6)
    return theatre, theatre.planner.scene.describe()


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def test_failing_policy_stops_the_arm_until_the_next_press(moody, capfd, monkeypatch):
    theatre = Theatre(Hand((0, 14, 0, 150), (8, 70, 0, 150)), policy=moody)

    def run(mood, seconds):
        theatre.planner.on_intention(mood, theatre.now)
        theatre.run(seconds)
        return theatre.trace.plans[-1], measures.tip_speeds(theatre)[-1]

    for mood, reason, words in (
        ("raise", Reason.POLICY_FAILED, "ZeroDivisionError: division by zero, in line 8."),
        ("nan", Reason.POLICY_NONSENSE, "point_m is [nan, nan, nan]: give 3 finite numbers."),
        ("hang", Reason.POLICY_LATE, "It hung for 0.2 s, and was ended."),
    ):
        theatre.press()
        assert run("", 1.2)[1] > 0.002
        if mood == "hang":
            monkeypatch.setattr(own, "HUNG_S", 0.2)
            monkeypatch.setattr(own, "_LAST_WORDS_S", 2.0)
        run(mood, 0.3)
        plan, speed_m_s = run("", 0.4)
        assert (plan.state, plan.cause.reason) == (PlannerState.FAULT, reason)
        assert (plan.cause.detail, speed_m_s < 5e-4) == (f"a: b.py:Moody: {words}", True)
    log = capfd.readouterr().err
    assert (log.count("return 1 / 0"), log.count("point_m is"), log.count("10 in view")) == (1,) * 3

    theatre.order("hold")  # The surgeon can still move the scope.
    theatre.press()
    theatre.jog(0.3, (0, 0.1, 0))
    assert theatre.trace.plans[-1].state is PlannerState.JOG
    assert measures.violations(theatre) == []


def test_policy_that_stays_or_dies_says_so_and_outlasts_new_parameters(moody):
    theatre = Theatre(Hand((0, 20, 0, 150)), policy=moody)
    theatre.planner.on_intention("stay", theatre.now)
    theatre.run(0.6)
    assert theatre.trace.plans[-1].cause.reason is Reason.POLICY_STAYS
    theatre.planner.on_intention("exit", theatre.now)
    theatre.run(0.2)
    assert str(theatre.trace.plans[-1].cause).endswith("Moody: Its process ended with status 3.")
    planner = theatre.planner
    assert planner.with_settings(planner.settings).policy is planner.policy


def test_on_a_real_clock_the_planner_never_waits(moody, seen, monkeypatch):
    monkeypatch.setattr(own, "HUNG_S", 3600.0)
    # Reading pytest's capture empties it, which loses what another thread writes meanwhile.
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    policy, scene = own.OwnPolicy(moody, 0.05, waits=False), seen[1]
    assert policy.view(scene) is None
    assert until(lambda: policy.view(scene)).point_m == pytest.approx(scene.work.tip_m)
    assert policy.view(replace(scene, time_s=scene.time_s + 1, intention="hang")) is None
    later = replace(scene, time_s=scene.time_s + 1, intention="hang")
    until(lambda: policy.view(later) or policy.problem.reason is Reason.POLICY_LATE)
    until(lambda: "Moody has taken 0.05 s" in log.getvalue())
    policy.close()


def test_hung_policy_dies_with_its_planner(tmp_path):
    (path := tmp_path / "hung.py").write_text("import os\nprint(os.getpid())\nsum(range(10**18))")
    program = f"from {own.__name__} import OwnPolicy; OwnPolicy('{path}:Any', 1, True)"
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as planner:
        child = psutil.Process(int(planner.stdout.readline()))
        os.kill(planner.pid, signal.SIGKILL)
    assert until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(
    ("text", "policy", "cause"),
    [
        ("", "p.py", "give FILE:CLASS"),
        ("", "absent.py:A", "absent.py does not exist"),
        ("class B:\n def view(self, scene): ...", "p.py:A", "no class A .* It has B."),
        ("\nimport absent", "p.py:A", "No module named 'absent', in line 2"),
    ],
)
def test_policy_that_cannot_be_loaded_is_an_error_at_the_start(
    tmp_path, monkeypatch, text, policy, cause
):
    (tmp_path / "p.py").write_text(text)
    (tmp_path / "numpy.py").write_text("raise SystemExit('The working folder was searched.')")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SettingError, match=cause):
        Planner(PlannerSettings.parse({"robot": "ecm", "policy": policy}))


@pytest.mark.parametrize(
    "wrong",
    [
        *(
            {"point_m": value}
            for value in ((1, 2), "abc", None, [[1], 2, 3], (300, 0, 0), [1j] * 3)
        ),
        *({"distance_m": value} for value in (0, -0.1, 60, np.nan, "0.1", (0.1, 0.1))),
        *({"place": value} for value in (complex(np.nan), 1e308 + 1e308j, (0, 0), None)),
        *({"dead_zone": value} for value in ((0, 0.1), 0.1, (np.inf, 1))),
        *({"urgency": value} for value in (9, None, np.ones(2))),
        *({name: 0} for name in ("gain_hz", "speed", "tolerance", "instrument")),
        *({name: np.inf} for name in ("least_distance_m", "horizon_rad")),
        {"speed": None},
    ],
    ids=str,
)
def test_each_wrong_field_is_named(seen, wrong):
    scene = seen[1]
    with pytest.raises(InputError, match=f"^{next(iter(wrong))} is "):
        checked(replace(View(scene.work.tip_m), **wrong), scene)


def test_the_assistants_own_view_passes_unchanged(seen):
    theatre, scene = seen
    view = Assistant(theatre.planner.settings).view(scene)
    np.testing.assert_equal(vars(checked(view, scene)), vars(view))


def _ends(*values):
    return st.sampled_from(values)


@given(
    ahead_m=st.tuples(*[_ends(-0.5, -0.09, 0, 1e-9, 0.06, 0.5)] * 3),
    view=st.builds(
        View,
        st.none(),
        _ends(None, 0.001, 1),
        least_distance_m=_ends(0, 1),
        place=_ends(0, 1, -1j),
        horizon_rad=_ends(0, np.pi, -2 * np.pi),
        urgency=_ends(*Urgency),
        dead_zone=_ends(None, (0.01, 1)),
        tolerance=_ends(None, 0.001, 1),
        gain_hz=_ends(0.1, 10),
        speed=_ends(0.01, 1),
    ),
)
@example(ahead_m=(0, 0, -0.09), view=View(None, urgency=Urgency.PRESSING))  # At the trocar.
def test_any_view_that_passes_gives_a_finite_task(seen, ahead_m, view):
    theatre, scene = seen
    follower, camera = theatre.planner.follower, scene.camera
    view = checked(replace(view, point_m=camera.position + camera.rotation @ ahead_m), scene)
    for _ in range(3):
        follower.aim(view)
        if task := follower.task((0.4, 0.02), 0.2):
            assert all(np.isfinite(part).all() for part in task)
