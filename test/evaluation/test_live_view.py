import http.client
import itertools
import socket
import time
from contextlib import closing

import numpy as np
import pytest

from pose_forecast_node.errors import InputError
from pose_forecast_node.outputs.forecast_cloud import ReceivedForecast
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.viz.live_view import LiveView
from support.browser import AHEAD, BASE, BLANK, FIND, NOW, opened
from support.streams import gliding

STAMPS = itertools.count()


def walker(place=(0, 0, 0), frame="odom"):
    radii = np.full((25, 1, 13), 0.2)
    return ReceivedForecast(
        next(STAMPS), frame, np.array([1]), gliding(1, start=place), radii, np.zeros(1)
    )


@pytest.fixture
def view():
    with closing(LiveView(BODY_13, "127.0.0.1", 0)) as view:
        yield view


def until(condition, meanwhile):
    deadline = time.monotonic() + 30
    while meanwhile() or not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.04)
    return value


def test_the_page_follows_people_and_survives_what_is_typed(browser, view):
    with opened(browser, view.url) as page:
        page.wait_for_selector("text=No forecasts are arriving")
        for place in ((25, 0, 0), (-9000, 300, -40)):
            frame, pose = f"<b>{place}", np.eye(4)
            pose[:3, 3] = place

            def show(place=place, frame=frame, pose=pose):
                view.show(walker(place, frame))
                view.show_base(frame, pose)

            until(lambda frame=frame: f"Frame: {frame}" in page.inner_text("#detail"), show)
            for color in (NOW, AHEAD, BASE):
                found = until(lambda color=color: page.evaluate(FIND, color), show)
                assert found == pytest.approx([0.5, 0.5], abs=0.35)

        def lead():
            now, ahead = page.evaluate(f"(colors) => colors.map({FIND})", [NOW, AHEAD])
            return ahead[0] - now[0] if now and ahead else np.nan

        for typed, kept in (
            ("-3", 0.04),
            ("e", 0.04),
            ("2", 1),
            ("", 1),
            ("0.5", 0.52),
            ("1e999", 1),
        ):
            page.fill("#ahead", "")
            page.type("#ahead", typed)
            page.locator("#ahead").blur()
            assert float(page.input_value("#ahead")) == float(page.input_value("#slider")) == kept
        until(lambda: lead() > 0.1, show)
        page.fill("#ahead", "0.2")
        until(lambda: lead() < 0.05, show)

        # Nothing but a new forecast keeps it live, and nothing old stays drawn.
        last = walker()
        until(
            lambda: "The last forecast came" in page.inner_text("#detail"), lambda: view.show(last)
        )
        page.wait_for_function(BLANK)
        until(lambda: page.title() == "Live: 1 in view.", lambda: view.show(walker([np.nan] * 3)))
        until(lambda: page.evaluate(FIND, NOW), show)
        view.explain("The demo has ended.")
        page.wait_for_selector("text=The demo has ended.")
        assert page.inner_text("#status") == "Not live."


def test_a_bad_port_is_refused_and_a_taken_default_is_left(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for bad, message in ((99999, "0 to 65535"), (-1, "0 to 65535"), (port, "another --port")):
            with pytest.raises(InputError, match=message):
                LiveView(BODY_13, "127.0.0.1", bad)
        monkeypatch.setattr("pose_forecast_node.viz.page_server.DEFAULT_PORT", port)
        with closing(LiveView(BODY_13, "127.0.0.1", None)) as view:
            assert not view.url.endswith(f":{port}")


@pytest.mark.parametrize(
    ("path", "host", "status"),
    [
        ("/state", "localhost:1", 200),
        ("/state", "other.invalid", 403),
        ("/live.html", "localhost", 404),
    ],
)
def test_the_server_answers_only_for_its_page_on_this_machine(view, path, host, status):
    with closing(http.client.HTTPConnection(view.url.removeprefix("http://"))) as connection:
        connection.request("GET", path, headers={"Host": host})
        assert connection.getresponse().status == status
