from pathlib import Path

import pytest

from pose_forecast_node.errors import InputError
from pose_forecast_node.skeleton.body import BODY_13, Skeleton
from pose_forecast_node.skeleton.layouts import load_layout

EXAMPLE = (Path(__file__).parents[2] / "config" / "layout_example.yaml").read_text()
SLOTS = [0, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11]


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "layout.yaml").write_bytes(text.encode(encoding))
    return load_layout(str(tmp_path / "layout.yaml"), BODY_13).slots.tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_layout_as_people_type_it(tmp_path, encoding):
    typed = EXAMPLE.replace("left_hip: 12", "Left Hip: '12'").replace(": 15", ": 15.0")
    assert load(tmp_path, typed.replace("\n", "\r\n\r\n"), encoding) == SLOTS


def test_a_joint_left_out_has_no_slot(tmp_path):
    assert load(tmp_path, EXAMPLE.replace("  head: 0\n", "")) == [-1, *SLOTS[1:]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("head:", "nose:", "no joint 'nose'"),
        ("head: 0", "head: 15", "from 0 to 14"),
        ("head: 0", "head: 5", "listed twice"),
        ("head: 0", "head: 0\n  head: 1", "duplicate key"),
        ("  left_hip: 12\n", "", "add a slot for left_hip"),
        ("size:", "sise:", "unknown field `sise`"),
        ("size: 15", "size: !!python/name:os.system", "not valid YAML"),
    ],
)
def test_a_wrong_layout_names_the_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, EXAMPLE.replace(old, new))


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match="coco_17"):
        load_layout("coco", BODY_13)


def test_a_skeleton_needs_a_torso():
    with pytest.raises(InputError, match="left_hip"):
        Skeleton(("head",), (), ((0, 0, 0),))


def test_names_serve_a_file_but_not_a_topic(tmp_path):
    with pytest.raises(InputError, match="Give their slots"):
        load(tmp_path, "joints: {Head: Skull, left_wrist: [A, B]}")
    layout = load_layout(str(tmp_path / "layout.yaml"), BODY_13, names=True)
    assert layout.names == {"head": ["Skull"], "left_wrist": ["A", "B"]}
