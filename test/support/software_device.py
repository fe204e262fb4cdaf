"""A RealSense made of software, to push frames of one's own through the real SDK.

The tests and the benchmark use it. It needs no camera.
"""

import time
from typing import Any

import numpy as np
import pyrealsense2 as rs

from pose_forecast_node.camera.frame import Intrinsics, RgbdFrame


class SoftwareCamera:
    def __init__(
        self, intrinsics: Intrinsics, *, baseline: float = 0.0, usb: str = "3.2", imu: bool = False
    ) -> None:
        """640 by 480 at 30 fps. The depth sensor is `baseline` metres left of the colour sensor."""
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, "0123")
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self._count = 0
        self._depth = self._add_video(rs.stream.depth, rs.format.z16, 2, intrinsics)
        self._color = self._add_video(rs.stream.color, rs.format.rgb8, 3, intrinsics)
        self._depth[0].add_read_only_option(rs.option.depth_units, 0.001)
        offset = rs.extrinsics()
        offset.rotation, offset.translation = np.eye(3).ravel().tolist(), [-baseline, 0, 0]
        self._depth[1].register_extrinsics_to(self._color[1], offset)
        if imu:
            stream, sensor = rs.motion_stream(), self.device.add_sensor("Motion")
            stream.type, stream.fmt, stream.fps, stream.uid = (
                rs.stream.accel,
                rs.format.motion_xyz32f,
                100,
                9,
            )
            self._imu = sensor, sensor.add_motion_stream(stream)
        self.device.create_matcher(rs.matchers.dlr_c)

    def _add_video(
        self, kind: Any, form: Any, size: int, intrinsics: Intrinsics
    ) -> tuple[Any, Any]:
        k = rs.intrinsics()
        (k.fx, _, k.ppx), (_, k.fy, k.ppy), _ = intrinsics.matrix
        k.width, k.height, k.coeffs = 640, 480, list(intrinsics.distortion)
        k.model = rs.distortion.brown_conrady
        stream, sensor = rs.video_stream(), self.device.add_sensor(str(kind))
        stream.type, stream.fmt, stream.bpp, stream.uid = kind, form, size, size
        stream.width, stream.height, stream.fps, stream.intrinsics = 640, 480, 30, k
        return sensor, sensor.add_video_stream(stream, is_default=True)

    def push(self, frame: RgbdFrame, *, with_depth: bool = True) -> None:
        """Stamped as captured at `frame.stamp_ns` on the system's clock, or now if that is 0."""
        self._count += 1
        captured_ms = (frame.stamp_ns or time.time_ns()) / 1e6
        millimetres = (1000 * np.nan_to_num(frame.depth)).round().astype(np.uint16)
        images = [(self._depth, millimetres)] * with_depth + [(self._color, frame.rgb)]
        for (sensor, profile), image in images:
            video = rs.software_video_frame()
            video.pixels, video.profile = (
                np.ascontiguousarray(image),
                profile.as_video_stream_profile(),
            )
            video.stride, video.bpp = image[0].nbytes, image[0, 0].nbytes
            video.timestamp, video.domain = captured_ms, rs.timestamp_domain.system_time
            video.frame_number = self._count
            sensor.on_video_frame(video)

    def accelerate(self, reading: tuple[float, float, float]) -> None:
        (sensor, profile), motion, vector = self._imu, rs.software_motion_frame(), rs.vector()
        vector.x, vector.y, vector.z = reading
        motion.data, motion.profile = vector, profile.as_motion_stream_profile()
        motion.timestamp, motion.domain, motion.frame_number = 0, rs.timestamp_domain.system_time, 0
        sensor.on_motion_frame(motion)

    def record(self, path: str, frames: list[RgbdFrame]) -> None:
        """Writes a recording in the SDK's own format. It takes as long as the frames last."""
        recorder = rs.recorder(path, self.device)
        sensors = recorder.query_sensors()[:2]
        for sensor in sensors:
            sensor.open(sensor.get_stream_profiles()[0])
            sensor.start(lambda _: None)
        for frame in frames:
            self.push(frame)
            time.sleep(1 / 30)
        for sensor in sensors:
            sensor.stop()
            sensor.close()
