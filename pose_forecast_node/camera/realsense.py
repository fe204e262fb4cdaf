"""A RealSense camera, or a recording of one, through its makers' SDK."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import Intrinsics, RgbdFrame
from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.errors import InputError, PoseForecastError

try:
    import pyrealsense2 as rs
except ImportError as error:
    raise PoseForecastError(
        f"The RealSense SDK cannot load ({error}). Install libusb-1.0-0, and the 'camera' extra."
    ) from error

RETRY_AFTER = 1.0  # seconds
STALLED_AFTER = 3.0  # a camera takes a second or two to start
GRAVITY_MEMORY = 200  # samples


class RealSense:
    """Opens the camera when it can, and again whenever it is lost."""

    def __init__(
        self, settings: CameraSettings, devices: Callable[[], list[Any]] | None = None
    ) -> None:
        """`devices` lists those to choose from; by default, the ones on USB."""
        self._settings = settings
        if settings.recording and not Path(settings.recording).is_file():
            raise InputError(f"Bad parameter recording: there is no file {settings.recording}.")
        # DDS would search the network for cameras.
        self._context = rs.context({"dds": {"enabled": False}})
        self._devices = devices or (lambda: list(self._context.query_devices()))
        self._align = rs.align(rs.stream.color)
        self._open = ExitStack()
        self._pipeline: Any = None
        self._retry_at = self._last_frame_at = 0.0
        self._last_number = -1
        self._clock_offset = np.inf
        self._problem = ""
        self.name = ""
        self.warnings: list[str] = []
        self.up: Floats | None = None
        """The accelerometer's mean reading in the optical frame, which points up."""

    def read(self, now_ns: Callable[[], int], wait: float = 0.1) -> RgbdFrame | None:
        """The next frame, if one comes soon. Raises InputError while the camera cannot be used."""
        if self._pipeline is None and time.monotonic() < self._retry_at:
            time.sleep(wait)
            raise InputError(self._problem)
        try:
            if self._pipeline is None:
                self._start()
            return self._next_frame(now_ns, wait)
        except (InputError, RuntimeError) as error:
            self._problem = str(error) if isinstance(error, InputError) else self._explain(error)
            self.close()
            self._retry_at = np.inf if self._settings.recording else time.monotonic() + RETRY_AFTER
            raise InputError(self._problem) from error

    def close(self) -> None:
        self._pipeline, self.up = None, None
        with suppress(RuntimeError):  # an unplugged camera cannot be told to stop
            self._open.close()

    def _start(self) -> None:
        settings, config, pipeline = self._settings, rs.config(), rs.pipeline(self._context)
        self.warnings = []
        if settings.recording:
            config.enable_device_from_file(settings.recording, repeat_playback=False)
            config.enable_stream(rs.stream.color)
            config.enable_stream(rs.stream.depth)
        else:
            device = self._choose()
            pipeline.set_device(device)
            if _info(device, "usb_type_descriptor").startswith("2"):
                self.warnings.append(
                    "The camera is on USB 2, which is slow. Use a USB 3 port and cable."
                )
            for stream, form in (
                (rs.stream.color, rs.format.rgb8),
                (rs.stream.depth, rs.format.z16),
            ):
                config.enable_stream(stream, settings.width, settings.height, form, settings.fps)
        device = pipeline.start(config).get_device()
        self._open.callback(pipeline.stop)
        self._pipeline, self._last_frame_at = pipeline, time.monotonic()
        self.name = f"{_info(device, 'name')} {_info(device, 'serial_number')}".strip()
        try:
            self._start_accelerometer(device)
        except RuntimeError:
            self.warnings.append(
                "The accelerometer cannot be read, so up is found from the people."
            )

    def _choose(self) -> Any:
        devices = {_info(device, "serial_number"): device for device in self._devices()}
        wanted = self._settings.serial.lstrip("_")  # realsense-ros users write _123 to keep it text
        if not devices:
            raise InputError("No RealSense is connected. Check the cable, and the udev rules.")
        if not wanted and len(devices) == 1:
            return next(iter(devices.values()))
        if chosen := [
            d
            for serial, d in devices.items()
            if wanted and serial.lstrip("0") == wanted.lstrip("0")
        ]:
            return chosen[0]
        raise InputError(f"Set the serial parameter to a connected camera's: {', '.join(devices)}.")

    def _start_accelerometer(self, device: Any) -> None:
        def on_sample(frame: Any) -> None:
            sample = frame.as_motion_frame().get_motion_data()
            reading, up = np.array([sample.x, sample.y, sample.z]), self.up
            if 8 < np.linalg.norm(reading) < 12:  # otherwise it is being shaken, not held
                self.up = reading if up is None else up + (reading - up) / GRAVITY_MEMORY

        for sensor in device.query_sensors():
            for profile in sensor.get_stream_profiles():
                if profile.stream_type() == rs.stream.accel:
                    sensor.open(profile)
                    self._open.callback(sensor.close)
                    sensor.start(on_sample)
                    self._open.callback(sensor.stop)
                    return

    def _next_frame(self, now_ns: Callable[[], int], wait: float) -> RgbdFrame | None:
        arrived, frames = self._pipeline.try_wait_for_frames(round(1000 * wait))
        # When one stream stalls, the SDK goes on pairing its last frame with the other's new ones.
        if arrived and frames.get_color_frame().get_frame_number() != self._last_number:
            color, depth = frames.get_color_frame(), frames.get_depth_frame()
            if abs(color.get_timestamp() - depth.get_timestamp()) < 100:
                self._last_number, self._last_frame_at = color.get_frame_number(), time.monotonic()
                return self._as_frame(self._align.process(frames), self._stamp(color, now_ns()))
        if time.monotonic() - self._last_frame_at < STALLED_AFTER:
            return None
        if self._settings.recording:
            raise InputError("The recording has ended.")
        raise InputError("The camera has stopped sending frames. Check its cable and power.")

    def _stamp(self, frame: Any, now_ns: int) -> int:
        """Capture time, on the clock that `now_ns` was read from."""
        captured_ns = round(frame.get_timestamp() * 1e6)
        on_our_clock = frame.get_frame_timestamp_domain() != rs.timestamp_domain.hardware_clock
        if on_our_clock and 0 <= (age := time.time_ns() - captured_ns) < 1e9:
            return int(now_ns - age)
        # The camera's own clock, or a recording's: the frame that came soonest gives the offset.
        offset = now_ns - captured_ns
        if not 0 < offset - self._clock_offset < 5e8:
            self._clock_offset = offset
        return int(captured_ns + self._clock_offset)

    def _as_frame(self, frames: Any, stamp_ns: int) -> RgbdFrame:
        color, depth = frames.get_color_frame(), frames.get_depth_frame()
        if color.profile.format() not in (rs.format.rgb8, rs.format.bgr8):
            raise InputError("The recording's colour must be RGB8 or BGR8.")
        rgb = np.asarray(color.get_data())[
            ..., :: 1 if color.profile.format() == rs.format.rgb8 else -1
        ]
        k = color.profile.as_video_stream_profile().get_intrinsics()
        intrinsics = Intrinsics(
            np.array([[k.fx, 0, k.ppx], [0, k.fy, k.ppy], [0, 0, 1]]), np.array(k.coeffs)
        )
        metres = np.asarray(depth.get_data()) * np.float32(depth.get_units())
        return RgbdFrame(stamp_ns, self._settings.optical_frame, rgb.copy(), metres, intrinsics)

    def _explain(self, error: RuntimeError) -> str:
        settings, text = self._settings, " ".join(str(error).split())
        if settings.recording:
            return f"{settings.recording} cannot be played ({text}). It needs colour and depth."
        if any(word in text.lower() for word in ("busy", "already", "is streaming")):
            return f"The camera is in use ({text}). Close the program that has it."
        if "resolve" in text.lower():
            mode = f"{settings.width}x{settings.height} at {settings.fps} fps"
            return " ".join(
                [f"The camera does not offer {mode}. Try another mode.", *self.warnings]
            )
        return f"The camera failed ({text}). Check its cable."


def _info(device: Any, name: str) -> str:
    key = getattr(rs.camera_info, name)
    return str(device.get_info(key)) if device.supports(key) else ""
