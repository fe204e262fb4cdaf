"""Where the robot is: its cover of spheres, placed by TF or by its joint states."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.perception.frames.gravity import ROBOT_FRAMES
from pose_forecast_node.perception.frames.tf_buffer import EXTRAPOLATE_NS, HOLD_NS, TfBuffer
from pose_forecast_node.robot.cover import Cover
from pose_forecast_node.robot.kinematics import Joint, Kinematics
from pose_forecast_node.settings import Settings, parse_capsules
from pose_forecast_node.skeleton.geometry import Z_AXIS

BASE_RADIUS = 0.3  # metres, for a robot of which we know only `base_frame`
MAX_JOINTS = 1024
MAX_POSITION = 1e9  # radians or metres; a wheel turns for ever
AWAITED = "No URDF has come on robot_description. Start robot_state_publisher, or remap that topic."


@dataclass
class ArmState:
    """The robot's N spheres at one moment, in metres in `frame`."""

    frame: str
    stamp_ns: int
    cover: Cover
    kinematics: Kinematics | None
    joints: Floats
    """(Q,) in the order of `Kinematics.names`. Empty without a URDF."""
    root: Floats
    """(4, 4): the pose of the URDF's root link."""
    _centres: Floats | None = None

    @property
    def centres(self) -> Floats:
        """(N, 3)"""
        return (
            self.moved(np.zeros((1, len(self.joints))))[0]
            if self._centres is None
            else self._centres
        )

    def moved(self, changes: Floats) -> Floats:
        """(K, N, 3) after changes (K, Q) to the joints. The first is none, and gives `centres`."""
        assert self.kinematics
        centres = self.kinematics.centres(self.joints + changes, self.root)
        self._centres = centres[0]
        return centres


class Robot:
    """What the `robot` and `tool` parameters describe or, without them, a base at `base_frame`."""

    def __init__(self, settings: Settings, transforms: TfBuffer) -> None:
        self.transforms, self._base = transforms, settings.base_frame.lstrip("/")
        self.kinematics: Kinematics | None = None
        self._body = self._cover = Cover.of([])
        self._tool, self._urdf, self._problem = settings.tool, "", ""
        self._joint_states: dict[str, tuple[float, int]] = {}
        self.has_urdf = settings.robot_is_urdf
        if not self.has_urdf:
            self._fit(self._body.plus(parse_capsules("robot", settings.robot)), None)
        elif settings.robot_is_on_topic:
            # Its libraries take a second to import, which the running node cannot spare.
            importlib.import_module("pose_forecast_node.robot.urdf")
            self._problem = AWAITED
        else:
            from pose_forecast_node.robot.urdf import read_urdf

            kinematics = read_urdf(Path(settings.robot.strip()).expanduser())
            self._fit(kinematics.cover, kinematics)

    def describe(self, urdf: str) -> None:
        """Takes a URDF's text. One that cannot be used leaves the robot's place unknown."""
        from pose_forecast_node.robot.urdf import parse_urdf

        if urdf == self._urdf and not self._problem:
            return
        try:
            kinematics = parse_urdf(urdf.encode())
            self._fit(kinematics.cover, kinematics)
            self._urdf, self._problem = urdf, ""
        except InputError as error:
            self._problem = str(error)

    def carry(self, tool: str) -> None:
        """Takes the `tool` parameter, which may change. Raises InputError for an unknown link."""
        if tool != self._tool:
            self._fit(self._body, self.kinematics, tool)

    def hear_joints(self, positions: Iterable[tuple[str, float]], stamp_ns: int) -> None:
        if len(self._joint_states) > MAX_JOINTS:
            self._joint_states.clear()
        for name, position in positions:
            if abs(position) < MAX_POSITION:
                self._joint_states[name] = position, stamp_ns

    def locate(
        self, frame: str, stamp_ns: int, *, strict: bool = False
    ) -> tuple[Floats, Floats] | None:
        """Centres (N, 3) in `frame`, and radii. None if we know of no robot.

        Raises InputError if there is one, but we are not told where.
        """
        if self.has_urdf or self._cover.links:
            state = self.state(frame, stamp_ns, strict=strict)
            return state.centres, state.cover.radii
        if not self.transforms.connects(frame, self._base):
            return None
        pose = self.transforms.lookup(frame, self._base, stamp_ns, strict=strict)
        return pose[None, :3, 3], np.array([BASE_RADIUS])

    def state(self, frame: str, stamp_ns: int, *, strict: bool = True) -> ArmState:
        """If `strict`, a robot that has fallen silent is lost, even though it was standing."""
        if self._problem:
            raise InputError(self._problem)
        tree, cover, kinematics = self.transforms, self._cover, self.kinematics
        if kinematics is None:
            poses = {f: tree.lookup(frame, f, stamp_ns, strict=strict) for f in set(cover.links)}
            placed = np.array([poses[link] for link in cover.links])[:, :3]
            centres = np.einsum("nij,nj->ni", placed[..., :3], cover.centres) + placed[..., 3]
            return ArmState(frame, stamp_ns, cover, None, np.empty(0), np.eye(4), centres)
        anchor = next((a for a in kinematics.anchors if tree.connects(frame, a)), kinematics.root)
        root = tree.lookup(frame, anchor, stamp_ns, strict=strict) @ kinematics.anchors[anchor]
        heard = [self._position(joint, stamp_ns, strict) for joint in kinematics.joints]
        joints = np.array([position for position, _ in heard])
        # The first joint is the arm's. A gripper may report far less often.
        measured_ns = heard[0][1] if heard else stamp_ns
        return ArmState(frame, measured_ns, cover, kinematics, joints, root)

    def up(self, frame: str, stamp_ns: int) -> Floats | None:
        """The unit vector against gravity in `frame`, if TF ties that to a robot."""
        tree = self.transforms
        if frame.endswith(ROBOT_FRAMES):
            return Z_AXIS
        links = self.kinematics.anchors if self.kinematics else self._cover.links
        if not any(tree.connects(frame, link) for link in (self._base, *links)):
            return None
        # Hand-eye calibration can hang a robot below its camera, which is not level.
        if not any(word in frame for word in ("cam", "optical", "zed", "kinect")):
            return Z_AXIS
        try:
            return tree.lookup(frame, self._base, stamp_ns)[:3, 2]
        except InputError:
            return None

    def _fit(self, body: Cover, kinematics: Kinematics | None, tool: str | None = None) -> None:
        tool = self._tool if tool is None else tool
        cover = body.plus(parse_capsules("tool", tool))
        self.kinematics = kinematics and Kinematics(kinematics.root, kinematics.tree, cover)
        self._body, self._cover, self._tool = body, cover, tool

    def _position(self, joint: Joint, stamp_ns: int, strict: bool) -> tuple[float, int]:
        heard = self._joint_states.get(joint.name)
        if heard and abs(stamp_ns - heard[1]) <= (EXTRAPOLATE_NS if strict else HOLD_NS):
            return heard
        try:
            pose = self.transforms.lookup(joint.parent, joint.child, stamp_ns, strict=strict)
        except InputError as error:
            raise InputError(
                f"Neither joint_states nor TF has given joint '{joint.name}' in the last "
                f"{EXTRAPOLATE_NS / NANOSECONDS} s. Check that the robot's driver is running, "
                "and that all use the same clock."
            ) from error
        return joint.position_in(pose), stamp_ns
