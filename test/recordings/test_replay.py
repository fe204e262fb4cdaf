from functools import partial

import numpy as np
import pytest

from pose_forecast_node.cli.params_file import read_settings
from pose_forecast_node.recordings import lookahead
from pose_forecast_node.recordings.replay import _scenes
from pose_forecast_node.recordings.stream import received_messages
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import crowd
from support import messages as m
from support.replay import replayed
from support.streams import STANDING, pipeline_with, stamp

FAR = STANDING[None] + [3, 0, 0]
# A second of frames, two of silence, and another second.
BAG = [
    ("/skeletons", stamp(i), m.cloud(stamp(i), "odom", FAR)) for i in [*range(25), *range(75, 100)]
]


def test_every_output_is_written_and_the_timers_run_through_a_silence(tmp_path):
    topics = replayed(tmp_path, BAG, robot="odom:0.1")
    assert set(topics) == {
        *(
            "forecast",
            "features",
            "obstacles",
            "obstacles_clearing",
            "footprints",
            "collision_objects",
        ),
        *("separation", "time_to_breach", "speed_scale", "diagnostics"),
    }
    scale = {
        (time - stamp(0)) / 1e9: message.data for time, message in topics["speed_scale"].items()
    }
    assert np.diff(list(scale)).max() == pytest.approx(0.05)
    assert np.diff(list(scale))[:24] == pytest.approx(0.04)  # the timer waits while frames come
    assert [scale[time] for time in (0.96, 1.36, 1.46, 1.51, 2.96, 3.4, 3.6)] == pytest.approx(
        [1, 1, 2 / 3, 0, 0, 0.68, 1]
    )
    levels = [message.status[0].level for message in topics["diagnostics"].values()]
    assert levels == [0, 0, 2, 2, 2, 2, 0]
    (person,) = topics["collision_objects"][stamp(0)]
    assert (person.operation, person.pose.orientation.w) == (0, 1)
    assert len(person.primitives) == len(person.primitive_poses) > 0


def test_only_picks_topics_and_names_the_choices(tmp_path, command):
    assert set(replayed(tmp_path, BAG, "--only", "Markers, forecast")) == {"markers", "forecast"}
    bag = m.write_bag(tmp_path / "bag", BAG)
    status, _, error = command("replay", bag, tmp_path / "out", "--only", "speed_scale")
    assert status == 1
    assert "Choose from forecast" in error
    assert not (tmp_path / "out").exists()


def test_a_released_parameter_file_that_names_warm_up_still_loads(tmp_path):
    (tmp_path / "p.yaml").write_text("/**:\n  ros__parameters: {warm_up: false, horizon: 0.8}")
    assert read_settings(tmp_path / "p.yaml") == Settings(horizon=0.8)


def test_forecasts_made_ahead_are_used_only_for_the_same_input(forecaster, tmp_path, monkeypatch):
    def bag(name, frames):
        clouds = [m.cloud(stamp(i), "world", poses) for i, poses in enumerate(frames)]
        messages = [("/skeletons", stamp(i), cloud) for i, cloud in enumerate(clouds)]
        return m.write_bag(tmp_path / name, messages)

    frames, used = crowd(2, 4), []
    ours, theirs = bag("ours", frames), bag("theirs", [*frames[:60], *(frames[60:80] + 0.5)])
    monkeypatch.setattr(lookahead, "STARTS_AT", 5)
    monkeypatch.setattr(lookahead, "USED_FROM", 10)
    pipeline, plain = pipeline_with(forecaster), pipeline_with(forecaster)
    with lookahead.Lookahead(pipeline, partial(_scenes, theirs)) as ahead:
        pipeline.ahead = lambda scene: used.append(ahead.take(scene)) or used[-1]
        for received in received_messages(ours, pipeline.source):
            result, expected = (p.step(received.observation()) for p in (pipeline, plain))
            assert np.allclose(result.positions, expected.positions, atol=1e-5, rtol=0)
            assert np.allclose(result.radii, expected.radii, atol=1e-5, rtol=0)
    assert [i for i, base in enumerate(used) if base] == list(range(10, 60))
