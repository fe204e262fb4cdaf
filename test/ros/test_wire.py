import numpy as np
import pytest
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, ParameterValue
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CameraInfo

from pose_forecast_node.errors import InputError
from pose_forecast_node.ros.wire import reader_for


def test_every_kind_of_field_reads_back_as_rclpy_wrote_it():
    def again(message):
        package = type(message).__module__.partition(".")[0]
        return reader_for(f"{package}/msg/{type(message).__name__}")(serialize_message(message))

    info = again(CameraInfo(d=[1.0, 2.0], k=np.arange(9.0), distortion_model="é", binning_y=7))
    assert (info.d.tolist(), info.k[8], info.distortion_model, info.binning_y) == (
        [1, 2],
        8,
        "é",
        7,
    )
    value = again(
        ParameterValue(
            byte_array_value=[b"\3"], bool_array_value=[True], string_array_value=["a", "bc"]
        )
    )
    assert (value.byte_array_value[0], value.bool_array_value[0]) == (3, True)
    assert value.string_array_value == ["a", "bc"]
    bounded = again(ParameterDescriptor(floating_point_range=[FloatingPointRange(step=0.5)]))
    assert [item.step for item in bounded.floating_point_range] == [0.5]


def test_padding_is_allowed_but_not_a_message_of_another_definition():
    read, data = reader_for("sensor_msgs/msg/CameraInfo"), serialize_message(CameraInfo(width=3))
    assert read(data + bytes(4)).width == 3
    with pytest.raises(ValueError, match="does not fit"):
        read(data + bytes(40))


def test_an_oversize_message_is_refused_unread():
    with pytest.raises(InputError, match="over 8 MB"):
        reader_for("sensor_msgs/msg/PointCloud2")(bytes(9 << 20))
