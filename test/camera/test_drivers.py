"""Topics, encodings and frames as each driver writes them."""

import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from pose_forecast_node.camera.alignment import DepthAligner
from pose_forecast_node.camera.axes import OpticalFrames
from pose_forecast_node.camera.checks import SetupCheck
from pose_forecast_node.camera.decoding import intrinsics_of, metres_of, rgb_of
from pose_forecast_node.camera.frame import Intrinsics
from pose_forecast_node.camera.topics import FramePairer
from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.messages.images import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, rgbd_topics
from pose_forecast_node.observation import Observation
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.skeleton.geometry import OPTICAL_AXES, norm
from support import messages as m
from support.rgbd import (
    LENS,
    POSE,
    TOPICS,
    camera_info,
    draw,
    drawn,
    image,
    image_messages,
    millimetres,
    write_pose_model,
)
from support.software_device import SoftwareCamera
from support.streams import pipeline_with, stamp

WIDE = Intrinsics(np.array([[390.0, 0, 331], [0, 390, 242], [0, 0, 1]]), np.zeros(5))
HEADER = m.header(5, "optical")
LEVEL, OPTICAL = Rotation.identity(), Rotation.from_matrix(OPTICAL_AXES)
REALSENSE = (
    "color/image_raw color/camera_info depth/image_rect_raw depth/camera_info infra1/image_rect_raw"
)
ALIGNED = "aligned_depth_to_color/image_raw aligned_depth_to_color/camera_info"
AZURE = (
    "rgb/camera_info depth/image_raw depth/camera_info depth_to_rgb/image_raw ir/image_raw "
    "ir/camera_info rgb_to_depth/image_raw rgb_to_depth/camera_info body_index_map/image_raw"
)


def graph(names, namespace="/"):
    return {
        namespace + n: CAMERA_INFO if "info" in n else COMPRESSED_IMAGE if "compr" in n else IMAGE
        for n in names.split()
    }


@pytest.mark.parametrize("namespace", ["/", "/robot/depth_camera/"])
@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (REALSENSE, "color/image_raw depth/image_rect_raw color/camera_info depth/camera_info"),
        (
            f"{REALSENSE} {ALIGNED} aligned_depth_to_infra1/image_raw color/image_raw/compressed "
            "color/image_raw/compressedDepth aligned_depth_to_color/image_raw/compressed",
            "color/image_raw aligned_depth_to_color/image_raw color/camera_info "
            "aligned_depth_to_color/camera_info",
        ),
        (f"{AZURE} rgb/image_raw", "rgb/image_raw depth_to_rgb/image_raw rgb/camera_info"),
        (
            f"{AZURE} rgb/image_raw/compressed",
            "rgb/image_raw/compressed depth_to_rgb/image_raw rgb/camera_info",
        ),
        ("image depth_image camera_info", "image depth_image camera_info"),
        (
            "image_raw camera_info depth/image_raw/compressed depth/image_raw/compressedDepth",
            "image_raw depth/image_raw/compressedDepth camera_info",
        ),
    ],
)
def test_a_drivers_topics_are_found(namespace, names, chosen):
    topics = graph(f"{names} pose_forecast_camera/overlay skeletons/coarse_depth", namespace)
    assert list(rgbd_topics(topics).values()) == list(graph(chosen, namespace))


def test_one_camera_is_never_completed_with_anothers_topics():
    topics = graph(REALSENSE, "/a/") | graph(f"{REALSENSE} {ALIGNED}", "/b/")
    assert rgbd_topics(topics) == {}
    assert all(t.startswith("/a/") for t in rgbd_topics(topics, "a/color/image_raw").values())
    del topics["/a/color/camera_info"]
    assert "info" not in rgbd_topics(topics, "/a/color/image_raw")
    del topics["/a/depth/image_rect_raw"]
    assert rgbd_topics(topics, "/a/color/image_raw") == {}


def packed(form, data):
    return m.make(COMPRESSED_IMAGE, header=HEADER, format=form, data=np.frombuffer(data, "u1"))


def encoded(suffix, array):
    return cv2.imencode(suffix, array)[1].tobytes()


def test_compressed_and_yuv_colour():
    rgb = drawn().rgb
    for message in (
        packed("rgb8; jpeg compressed bgr8", encoded(".jpg", rgb[..., ::-1])),
        packed("png", encoded(".png", rgb[..., ::-1])),
        image(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA), "bgra8", HEADER),
        image(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_YUY2), "yuv422_yuy2", HEADER),
        image(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_UYVY), "yuv422", HEADER),
    ):
        assert np.abs(rgb_of(message).astype(int) - rgb).mean() < 2


def test_compressed_depth_in_millimetres_and_as_quantised_inverse_depth():
    depth = drawn().depth.copy()
    a, b = 100 * 101, 1 - 100 * 101 / 10  # the plugin's defaults
    inverse = (a / depth + b).astype("u2")
    depth[0], inverse[0] = 0, 0
    for message in (
        packed("16UC1; compressedDepth", bytes(12) + encoded(".png", millimetres(depth))),
        packed("16UC1; png compressed ", encoded(".png", millimetres(depth))),
        packed(
            "32FC1; compressedDepth png", struct.pack("<iff", 0, a, b) + encoded(".png", inverse)
        ),
    ):
        assert np.abs(metres_of(message, 0.001) - depth).max() < 0.002


def test_bad_compressed_images_name_the_cause():
    png, jpeg = (encoded(suffix, drawn().rgb) for suffix in (".png", ".jpg"))
    size = jpeg.index(b"\xff\xc0") + 5
    for data, cause in [
        (b"", "damaged"),
        (png[:99], "damaged"),
        (b"II*\0" + bytes(99), "neither JPEG nor PNG"),
        (png[:16] + struct.pack(">II", 30000, 30000) + png[24:], "limit"),
        (jpeg[:size] + struct.pack(">HH", 30000, 30000) + jpeg[size + 4 :], "limit"),
    ]:
        with pytest.raises(InputError, match=cause):
            rgb_of(packed("jpeg", data))
    for form, data in [("16UC1; compressedDepth rvl", bytes(99)), ("jpeg", jpeg), ("png", png)]:
        with pytest.raises(InputError, match="16-bit PNG"):
            metres_of(packed(form, data), 0.001)


def test_a_rectified_image_has_its_projections_lens():
    projection = np.hstack([WIDE.matrix, np.zeros((3, 1))]).ravel()
    info = camera_info(
        LENS.matrix, HEADER, d=[0.1] * 4, distortion_model="equidistant", p=projection
    )
    assert intrinsics_of(info, rectified=True).resembles(WIDE)


def depth_of_board(lens, to_color):
    """A board at z = 1 in the colour camera's frame before a wall at z = 3, and where it is."""
    pixels = np.stack(np.meshgrid(np.arange(320), np.arange(240)), -1).reshape(-1, 2)
    rays, origin = lens.rays(pixels) @ to_color[:3, :3].T, to_color[:3, 3]
    near, far = ((z - origin[2]) / rays[:, 2] for z in (1, 3))
    on_board = (np.abs(origin + near[:, None] * rays)[:, :2] < 0.2).all(1)
    return np.where(on_board, near, far).reshape(240, 320).astype("f4")


@pytest.mark.parametrize("offset", [(0.06, 0, 0), (-0.06, 0.01, 0.004), (0, -0.03, -0.01)])
def test_alignment_through_distorted_lenses_keeps_what_is_in_front(offset):
    rational = np.array([0.5, -0.02, 0, 0, -0.002, 0.84, 0.08, -0.012])
    depth = Intrinsics(np.array([[250.0, 0, 163], [0, 250, 118], [0, 0, 1]]), rational)
    color = Intrinsics(LENS.matrix / [[2], [2], [1]], np.array([0.1, -0.05, 0, 0, 0]))
    to_color = np.eye(4)
    to_color[:3, :3], to_color[:3, 3] = Rotation.from_rotvec([0.07, 0.01, 0.02]).as_matrix(), offset
    aligner = DepthAligner(depth, color, (240, 320), to_color)
    aligned, true = aligner.align(depth_of_board(depth, to_color)), depth_of_board(color, np.eye(4))
    off_edges = cv2.morphologyEx(true, cv2.MORPH_GRADIENT, np.ones((5, 5))) < 0.1
    assert np.abs(aligned - true)[off_edges & (aligned > 0)].max() < 0.005
    assert (aligned[true < 2] > 0).mean() > 0.95
    assert (aligned > 0).mean() > 0.92
    assert not aligner.align(np.full((240, 320), np.nan, "f4")).any()


def test_colour_and_depth_of_different_cameras_are_refused():
    apart = np.eye(4)
    apart[0, 3] = 0.5
    with pytest.raises(InputError, match="different cameras"):
        DepthAligner(WIDE, LENS, (480, 640), apart)


@pytest.mark.parametrize(("fps", "skew_ms", "pairs"), [(15, 30, 5), (15, 0, 6), (2, 200, 0)])
def test_unsynchronised_streams_pair_within_half_a_frame(fps, skew_ms, pairs):
    pairer, (info, color, depth) = FramePairer(TOPICS, TfBuffer()), image_messages(0).values()
    frames = []
    for index in range(6 if pairs else 5):
        for role, message, late in (("color", color, 0), ("depth", depth, skew_ms * 10**6)):
            header = m.header(stamp(index, fps) + late, "optical")
            frames.append(pairer.add(role, replace(message, header=header)))
        frames.append(pairer.add("info", info))  # after its image, as drivers send it
    assert sum(frame is not None for frame in frames) == pairs


@pytest.fixture
def forecast(forecaster, tmp_path):
    """The frame and the joints of a bag's last forecast."""

    def run(bag):
        pipeline = pipeline_with(forecaster, pose_model=write_pose_model(tmp_path / "pose.onnx"))
        *_, (_, result) = run_recording(bag, pipeline)
        return result.scene.frame_id, result.positions

    return run


def bag_of(path, links, frame):
    static = [("/tf_static", stamp(0), m.tf(stamp(0), *links))]
    frames = [(t, stamp(i), message) for i in range(3) for t, message in frame(stamp(i)).items()]
    return m.write_bag(path / "bag", static + frames)


def test_realsense_ros_without_aligned_depth(forecast, tmp_path):
    depth = millimetres(draw(baseline=0.05, lens=WIDE).depth)

    def frame(ns):
        own, messages = m.header(ns, "depth_optical"), image_messages(ns)
        del messages[TOPICS["depth"]]
        return messages | {
            "/camera/camera/depth/image_rect_raw": image(depth, "16UC1", own),
            "/camera/camera/depth/camera_info": camera_info(WIDE.matrix, own),
        }

    link = ("optical", "depth_optical", (-0.05, 0, 0), LEVEL)
    assert norm(forecast(bag_of(tmp_path, [link], frame))[1] - POSE).max() < 0.005


def test_a_viewer_recording_with_its_own_unit_and_extrinsics(forecast, tmp_path):
    store = get_typestore(Stores.ROS1_NOETIC)

    def make(kind, *fields):
        return store.types[kind.replace("/", "/msg/")](*fields)

    def stream(name, lens, array, encoding, x):
        header = make("std_msgs/Header", 0, make("builtin_interfaces/Time", 9, 0), "1")
        whole = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        k, r, p, data = lens.matrix.ravel(), np.zeros(9), np.zeros(12), array.view("u1").ravel()
        info = header, 480, 640, "Brown Conrady", np.zeros(5), k, r, p, 0, 0, whole
        pose = make("geometry_msgs/Vector3", x, 0, 0), make("geometry_msgs/Quaternion", 0, 0, 0, 1)
        picture = header, 480, 640, encoding, 0, len(data) // 480, data
        yield f"{name}/tf/0", 1, make("geometry_msgs/Transform", *pose)
        yield f"{name}/info/camera_info", 1, make("sensor_msgs/CameraInfo", *info)
        yield f"{name}/image/data", 2, make("sensor_msgs/Image", *picture)

    quarters = millimetres(4 * draw(baseline=0.05, lens=WIDE).depth)
    with rosbag1.Writer(tmp_path / "a.bag") as bag:
        for topic, ns, message in [
            ("sensor_0/option/Depth Units/value", 1, make("std_msgs/Float32", 0.00025)),
            *stream("sensor_0/Depth_0", WIDE, quarters, "mono16", 0),
            *stream("sensor_1/Color_0", LENS, drawn().rgb, "rgb8", -0.05),
        ]:
            kind = message.__msgtype__
            data = bytes(store.serialize_ros1(message, kind)) + bytes(4) * (kind == IMAGE)
            bag.write(bag.add_connection(f"/device_0/{topic}", kind, typestore=store), ns, data)
    frame, joints = forecast(tmp_path / "a.bag")
    assert frame == "camera_color_optical_frame"
    assert norm(joints - POSE).max() < 0.005


def test_a_recording_by_the_sdk_is_read_as_a_bag(forecast, tmp_path):
    unaligned = replace(drawn(), depth=draw(baseline=0.05).depth)
    SoftwareCamera(LENS, baseline=0.05).record(str(tmp_path / "a.db3"), [unaligned] * 8)
    assert norm(forecast(tmp_path / "a.db3")[1] - POSE).max() < 0.005


def test_gazebos_link_frame_gives_people_on_the_floor(forecast, tmp_path):
    def frame(ns):
        return image_messages(ns, depth="32FC1", frame_id="camera_link")

    bag = bag_of(tmp_path, [("base_link", "camera_link", (0, 0, 1), LEVEL)], frame)
    frame_id, joints = forecast(bag)
    assert frame_id == "base_link"
    assert norm(joints - POSE @ OPTICAL_AXES.T - [0, 0, 1]).max() < 0.005


def test_depth_in_quarter_millimetres_gets_no_answer(forecast, tmp_path):
    def frame(ns):
        depth = image(millimetres(4 * drawn().depth), "16UC1", m.header(ns, "optical"))
        return image_messages(ns) | {TOPICS["depth"]: depth}

    with pytest.raises(RecordingError, match=r"3 dropped: .*too large.*wrong unit"):
        forecast(bag_of(tmp_path, [], frame))


def answers(check, frames, frame_id="optical"):
    def answered(poses):
        try:
            check.verify(Observation(0, frame_id, np.reshape(poses, (-1, 13, 3))))
        except InputError:
            return False
        return True

    return [answered(poses) for poses in frames]


def test_an_empty_room_does_not_undo_a_wrong_unit_but_a_phantom_is_forgotten():
    giant, nobody, child = [4 * POSE], [], [0.5 * POSE]
    check = SetupCheck(TfBuffer())
    assert not any(answers(check, [giant] * 10 + [nobody] * 200))
    assert answers(check, [child] * 30)[-1]
    assert answers(check, [giant + child] + [giant] * 15 + [nobody]) == [True, *[False] * 15, True]
    assert answers(SetupCheck(TfBuffer()), [giant] + [nobody] * 20)[::10] == [False, False, True]
    assert answers(SetupCheck(TfBuffer()), [[POSE / 10]]) == [False]


@pytest.mark.parametrize(
    ("name", "axes", "pitch", "outcome"),
    [
        *[("camera_link", LEVEL, pitch, "right") for pitch in (-20, 0, 45, 70)],
        *[("camera", OPTICAL, pitch, "right") for pitch in (-40, 0, 45, 90)],
        ("rgb_camera_link", OPTICAL, 20, "right"),
        ("camera_link", LEVEL, 88, "refused"),
        ("camera_optical", LEVEL, 10, "refused"),
    ],
)
def test_a_frames_axes_are_right_or_refused(name, axes, pitch, outcome):
    tree, turn = TfBuffer(), Rotation.from_euler("ZY", [30, pitch], degrees=True)
    tree.add_message(m.tf(0, ("base_link", name, (0, 0, 0), turn * axes)), static=True)
    frame = OpticalFrames(tree, lambda _: None).of(name, 0)
    standing = POSE @ OPTICAL_AXES.T
    seen = (turn * OPTICAL).inv().apply(standing)
    assert answers(SetupCheck(tree), [[seen]], frame) == [outcome == "right"]
    if outcome == "right":
        assert np.allclose(seen @ tree.lookup("base_link", frame, 0)[:3, :3].T, standing)


def test_someone_lying_down_is_no_fault_and_an_unknown_frame_is_not_trusted():
    tree = TfBuffer()
    assert OpticalFrames(tree, print).of("camera_link", 0) == "camera_link_as_optical"
    assert not tree.connects("camera_link", "camera_link_as_optical")
    tree.add_message(m.tf(0, ("base_link", "optical", (0, 0, 1), OPTICAL)), static=True)
    fallen = [[Rotation.from_euler("z", a, degrees=True).apply(POSE)] for a in (90, -90, -90)]
    assert all(answers(SetupCheck(tree), fallen[:1] * 20) + answers(SetupCheck(tree), fallen[1:]))
