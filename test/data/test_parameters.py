import pytest

from surgatt_ros.data.files.parameters import ParameterFile, read_parameters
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
        file.set(node, {"trocar_m": point})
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
        ("ros__parameters: {robot: ecm}", "the file is not"),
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
