import random
from pathlib import Path

import pytest

from surgatt_ros.data.frames.names import in_order, video_names
from surgatt_ros.errors import InputError

T = 1_750_000_000
STAMPS_NS = [T * 10**9 + 880_000_000 + 40_000_000 * n for n in range(40)]


def clock(ns):
    return f"{(ns // 10**9 - T + 59) // 60:02d}", f"{(ns // 10**9 - T + 59) % 60:02d}"


def ordered(names):
    paths = [Path(f"{name}.png") for name in names]
    found = in_order(random.Random(0).sample(paths, len(paths)))
    assert [file.path for file in found] == paths
    return found


@pytest.mark.parametrize(
    "name",
    [
        lambda n, ns: f"{ns / 1e9:.6f}",
        lambda n, ns: f"{ns / 1e9:.2f}".rstrip("0").rstrip("."),
        lambda n, ns: f"{round(ns / 1e9 - T, 2)}",
        lambda n, ns: f"{ns // 10**9}.{ns % 10**9}",
        lambda n, ns: f"left-{ns // 10**9}-{ns % 10**9}",
        lambda n, ns: f"cam0_{ns // 10**9}_{ns % 10**9:09d}_rgb8",
        lambda n, ns: f"{ns // 10**9}_{ns % 10**9 // 10**6:03d}",
        lambda n, ns: f"{ns}",
        lambda n, ns: f"{ns // 1000}_cam1",
        lambda n, ns: f"img{ns // 10**6}",
        lambda n, ns: f"{ns - T * 10**9}",
        lambda n, ns: f"frame_{n:04d}_{ns / 1e9:.3f}",
        lambda n, ns: "2025-06-15_12-{}-{}.".format(*clock(ns)) + f"{ns % 10**9 // 1000:06d}",
        lambda n, ns: "vlcsnap-2025-06-15-12h{}m{}s".format(*clock(ns)) + f"{ns % 10**9:09d}"[:3],
        lambda n, ns: "2025061512{}{}".format(*clock(ns)) + f"{ns % 10**9:09d}"[:3],
    ],
)
def test_names_with_times_give_the_order_and_the_times(name):
    found = ordered([name(n, ns) for n, ns in enumerate(STAMPS_NS)])
    assert [file.number for file in found] == list(range(40))
    times_s = [(file.stamp_ns - found[0].stamp_ns) / 1e9 for file in found]
    assert times_s == pytest.approx([n / 25 for n in range(40)], abs=1e-5)


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"{n}",
        lambda n: f"{n:010d}",
        lambda n: f"{n:06d}_cam0",
        lambda n: f"v2_frame_{n}_1920x1080",
        lambda n: f"shot01.{n:04d}",
        lambda n: f"v1.2_frame_{n}",
        lambda n: f"Image ({n})",
        lambda n: f"20250615_120000_{n:03d}",
        lambda n: f"20250615_1200{n // 25:02d}_{n:06d}",
        lambda n: f"{T}_{n}",
        lambda n: f"{n}_{n * 40}ms",
        lambda n: f"{n}_{n**3 * 7919 % 1013}",
        lambda n: f"{n}_0.{n**3 % 89:02d}",
        lambda n: f"7.{n:04d}",
        lambda n: f"frame_{n}_png.rf.{n**9 * 7919 % 16**8:x}",
        lambda n: f"{n**9 * 7919 % 16**8:08x}-a_frame_{n:06d}",
        lambda n: f"{n**9 * 7919 % 16**8:08x}__{n}",
        lambda n: f"{n**9 * 7919 % 16**8:08x}-{n**7 * 7919 % 16**8:08x}-{n}_jpg.rf.{n**9:x}",
        lambda n: f"{n:08d}-left",
        lambda n: f"20250615-{n}",
    ],
)
def test_names_with_numbers_keep_them(name):
    numbers = [*range(5, 200, 5), 220]
    assert [file[:2] for file in ordered(map(name, numbers))] == [(n, None) for n in numbers]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["left_1", "right_1", "left_2", "right_2"], "same frame number"),
        (["v1_7", "v1_8", "v2_1", "v2_2"], "different orders"),
        ([f"{T}.5_left", f"{T}.5_right", f"{T}.6_left", f"{T}.6_right"], "same time"),
        (["1", "cover"], "no frame number"),
    ],
)
def test_names_that_leave_the_order_open_are_refused(names, cause):
    with pytest.raises(InputError, match=cause):
        ordered(names)


@pytest.mark.parametrize(
    "videos",
    [
        {"p01_frame_000025": "p01", "p02_frame_000025": "p02", "frame_7": ""},
        {"op_mp4-0012_jpg.rf.0a19": "op_mp4", "op_mp4-0013_jpg.rf.77f1": "op_mp4"},
        {"case_3_f12": "case_3_f", "case_3_f13": "case_3_f", "case_4_f12": "case_4_f"},
        {"000012_cam0": "cam0", "000013_cam0": "cam0"},
        {"v2_frame_12_480ms": "v2_480ms", "v3_frame_12_480ms": "v3_480ms"},
        {f"left_{T}.96": "left", f"left_{T + 1}.0": "left", "Image (3)": "", "hook": "hook"},
    ],
)
def test_names_in_one_folder_tell_their_videos_apart(videos):
    assert video_names([Path(f"{name}.jpg") for name in videos]) == list(videos.values())
