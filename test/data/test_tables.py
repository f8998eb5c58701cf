import pytest

from surgatt_ros.data.files.tables import read_table, table_writer
from surgatt_ros.data.labels.intentions import read_probabilities, read_segments
from surgatt_ros.errors import InputError


def saved(tmp_path, text):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


@pytest.mark.parametrize(
    "text",
    [
        "second,a,b\n1,0.25,0.75\n2,0.5,0.5\n",
        "\ufeffsecond,a,b\r\n1,0.25,0.75\r\n2,0.5,0.5",
        "Second;A;B\n1;0,25;0,75\n2;0,5;0,5\n",
        "b\ta\tsecond\n75%\t25%\t1\n50%\t50%\t2\n",
        "Run 3,,\n\nsecond, a, b,\n1, 1, 3,\n,,,\n2, 0, 0,\n",
        "sep=;\nsecond;a;b\n2;5e-1;5e-1\n1;2.5E-1;.75\n",
        "second;a;b;remarks\n1;0,250;0,750;smoke\n2;1,000;1,000;\n",
        ",second,a,b\n0,1,0.25,0.75\n1,2,0.5,0.5\n",
    ],
)
def test_probabilities_as_spreadsheets_save_them(tmp_path, text):
    table = read_probabilities(saved(tmp_path, text), ["a", "b"])
    assert table.seconds.tolist() == [1, 2]
    assert table.values.tolist() == [[0.25, 0.75], [0.5, 0.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("second,a,b\n", "no rows"),
        ("time,a,b\n1,1,1\n", "no header has the columns second"),
        ("second,a,b\n1,nan,1\n", "line 2: a 'nan' is not a finite"),
        ("second,a,b\n1,,1\n", "line 2: a is blank"),
        ("second,a,b\n1,-2,1\n", "line 2: .*not negative"),
        ("second,a,b\n1,0,5,0,5\n", "line 2: 5 values under 3 columns"),
        ("second,a,b\n1,1,1\n1,1,1\n", "line 3: line 2 has the same second"),
        ("second,a,c\n1,1,1\n", "unknown to the grammar: c; missing: b"),
        ("second,a,b,A\n1,1,1,1\n", "appears twice"),
        ('second,a,b\n"1,234",1,1\n', "thousands separator"),
        ("second;a;b\n1.234;0,5;0,5\n", "thousands separator"),
        ("second,a,b\n1,1,1\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_bad_probabilities_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_probabilities(saved(tmp_path, text), ["a", "b"])


def test_segments_are_sorted_and_merged(tmp_path):
    text = "video,intention,start_s,end_s\nv,b,20,\nv,a,0,10\nv,A,10,20\n"
    (surgery,) = read_segments(saved(tmp_path, text))
    assert surgery.sentence == ["a", "b"]
    assert [surgery.intention_at(s) for s in (-1, 0, 19, 20, 99)] == [None, "a", "a", "b", "b"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("", "no segments"), ("v,a,5,1\n", "before start_s"), ("v,a,0,9\nv,b,5,20\n", "overlaps")],
)
def test_bad_segments_name_the_cause(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_segments(saved(tmp_path, "video,intention,start_s,end_s\n" + rows))


def test_text_is_no_formula_and_reads_back(tmp_path):
    path = tmp_path / "out.csv"
    with table_writer(path, ["name", "value"]) as write:
        write(["=SUM(A1)", -1.5])
    assert path.read_text() == "name,value\n'=SUM(A1),-1.5\n"
    assert read_table(path, ["name"]).rows[0].text("name") == "=SUM(A1)"
