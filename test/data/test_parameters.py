import pytest

from surgatt_ros.data.files.parameters import ParameterFile, Parameters, read_parameters
from surgatt_ros.errors import InputError

LAB = """# Theatre 2
/**:
  ros__parameters:
    use_sim_time: false
lab:
  planner:
    ros__parameters:
      dwell_s: 0.5  # The surgeon's wish.
      profiles: {cut: {speed: 0.5}}
"""


def test_update_keeps_the_comments_and_the_rest(tmp_path):
    (path := tmp_path / "lab.yaml").write_bytes(LAB.replace("\n", "\r\n").encode("utf-8-sig"))
    file, point = ParameterFile(path), [0.1, 0.0, 0.3]
    for node in ("planner", "holder"):
        file.set(node, {"trocar_m": point}, "lab")
    file.write(path)
    assert path.read_text().startswith(LAB)
    assert "&" not in path.read_text()
    shared = {"use_sim_time": False, "trocar_m": point}
    assert read_parameters([path], "holder") == shared
    own = {"dwell_s": 0.5, "profiles.cut.speed": 0.5}
    assert read_parameters([path], "planner") == shared | own


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("robot: ecm", "robot is not a node's name"),
        ("planner:\n  ros_parameters:\n    robot: ecm", "ros__parameters under it"),
        ("ros__parameters: {robot: ecm}", "needs a node's name above"),
        ("a: {ros__parameters: {b: [0.5, 0]}}", "line 1: b mixes types"),
        ("camera_matrix: {rows: 3}", "--intrinsics"),
        pytest.param("[" * 99, "nested", id="deep"),
        ("a:\n\tros__parameters: {b: 1}", "line 2 is indented with a tab"),
        ("planner: [", "not YAML"),
    ],
)
def test_other_files_are_refused(tmp_path, text, cause):
    (path := tmp_path / "lab.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        ParameterFile(path)


def test_empty_file_is_not_taken_for_the_defaults(tmp_path):
    (path := tmp_path / "lab.yaml").touch()
    with pytest.raises(InputError, match="holds no parameters"):
        read_parameters([path], "planner")


def sections(**values):
    """`left_planner=1` is a section /left/planner, and `any` stands for **."""
    names = ("/" + name.replace("_", "/").replace("any", "**") for name in values)
    return "".join(
        f"{name}:\n  ros__parameters:\n    x: {value}\n"
        for name, value in zip(names, values.values(), strict=True)
    )


@pytest.mark.parametrize("namespace", ["", "left"])
@pytest.mark.parametrize(
    "text",
    [
        sections(left_planner=1, right_planner=2),
        sections(any_planner=1, right_planner=2),
        sections(right_planner=2, any=1),
        sections(left_planner=1, planner=3, any=2),
        sections(left_planner=1, right_any=2) + sections(left_planner=3.5),
        "right:\n planner:\n  ros__parameters: {x: 2}\nleft:\n planner:\n  ros__parameters: {}",
        "/right/planner:\n  ros__parameters:\n    x: 2\n/left/planner:\n  ros__parameters:\n"
        "    x:\n    - 1\n    - 2  # Old.\n    z: |\n      text\n...\n",
        '{"/right/planner": {"ros__parameters": {"x": 2}}}',
    ],
)
def test_an_update_reaches_its_node_and_no_other(tmp_path, text, namespace):
    (path := tmp_path / "lab.yaml").write_text(text)
    before = read_parameters([path], "planner", "right")
    values = {"x": [0.5, 1e-5, 2.0], "y": "on", "name": "a: b # \u00e4"}
    file = ParameterFile(path)
    file.set("planner", values, namespace)
    file.write(path)
    assert read_parameters([path], "planner", namespace).items() >= values.items()
    assert read_parameters([path], "planner", "right") == before


def test_the_namespace_is_the_only_one_named_and_unused_sections_are_reported(tmp_path, caplog):
    (path := tmp_path / "lab.yaml").write_text(sections(left_planner=1, left_planer=2, any_viz=3))
    (files := Parameters([path])).warn_of_unused()
    assert (files.get("planner"), len(caplog.records)) == ({"x": 1}, 1)
    assert "/left/planer matches no node" in caplog.text
    (files := Parameters([path], "")).warn_of_unused()
    assert files.get("planner") == {}
    assert "--namespace left" in caplog.text
