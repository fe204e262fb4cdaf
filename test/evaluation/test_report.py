import csv
import json
import socket
from contextlib import closing

import numpy as np
import pytest

from pose_forecast_node.evaluation.baselines import kalman
from pose_forecast_node.outputs.forecast_cloud import ReceivedForecast
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.viz.live_view import LiveView
from support import messages as m
from support.streams import STANDING, gliding

HOSTILE = "<img src=x onerror=document.title='run'><\\script>"


def test_the_report_in_a_browser(command, browser, tmp_path):
    startled = gliding(4, (0, 0, 0))
    startled[50:] += np.arange(50)[:, None, None, None] * [0.12, 0, 0]
    np.savez(tmp_path / "clips.npz", **{HOSTILE: startled})
    holed = two_people_meeting(4, 30)
    holed[:, :, 11:] = np.nan
    bag = m.write_bag(tmp_path / "bag", m.session("zed", holed))
    outputs = [
        "--report",
        tmp_path / "r.html",
        "--csv",
        tmp_path / "r.csv",
        "--json",
        "--compare",
        "shipped",
    ]
    scores = json.loads(command("evaluate", bag, tmp_path / "clips.npz", *outputs)[1])
    assert scores["compared"]["mpjpe_mm"] == scores["mpjpe_mm"]

    page, problems = browser.new_page(), []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda r: r.url.startswith(("data:", "file:")) or problems.append(r.url))
    page.goto((tmp_path / "r.html").as_uri())
    assert f"{scores['mpjpe_mm']['1000']:.0f} mm" in page.inner_text("#headline")
    assert page.is_visible(".alarm")
    assert "15.4%" in page.inner_text("body")
    assert page.locator("#people tr").count() == 4
    assert f"{HOSTILE}@0" in page.inner_text("#moments button >> nth=0")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")

    def picture():
        return page.evaluate("canvas.toDataURL()")

    page.click("#play")
    pictures = {picture()}
    for act in (
        lambda: page.fill("#frame", "24"),
        lambda: page.drag_and_drop("#player", "#player", target_position={"x": 20, "y": 20}),
        lambda: page.click("#moments button >> nth=-1"),
    ):
        act()
        assert picture() not in pictures
        pictures.add(picture())
    with page.expect_download() as download:
        page.click("text=Download")
    assert download.value.path().read_bytes() == (tmp_path / "r.csv").read_bytes()
    assert (page.title(), problems) == ("Pose forecast report", [])
    with (tmp_path / "r.csv").open() as file:
        rows = {(row["method"], row["horizon_ms"]): row for row in csv.DictReader(file)}
    assert (
        float(rows["kalman", "400"]["mpjpe_mm"]) == scores["baselines"]["kalman"]["mpjpe_mm"]["400"]
    )


def test_fail_above_gates(command, tmp_path):
    np.savez(tmp_path / "a.npz", two_people_meeting(4))
    assert [command("evaluate", tmp_path / "a.npz", "--fail-above", mm)[0] for mm in (1, 5000)] == [
        3,
        0,
    ]


def test_the_kalman_filter_smooths_jitter_and_coasts():
    jittery = STANDING + np.random.default_rng(0).normal(0, 0.01, (10, 200, 13, 3))
    assert (kalman(jittery)[-1] - STANDING).std() < 0.1
    travel = (kalman(gliding(0.4)) - gliding(0.4)[-1])[:, 0, 0, 0]
    assert travel[0] == pytest.approx(0.04, abs=0.01)
    assert travel[-1] == pytest.approx(0.27, abs=0.04)


def test_the_live_view_follows_forecasts_and_says_when_they_stop(browser):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    forecast = ReceivedForecast(
        0, "", np.array([1]), gliding(1), np.full((25, 1, 13), 0.2), np.zeros(1)
    )
    with closing(LiveView(BODY_13, "127.0.0.1", port)) as view:
        page, outside = browser.new_page(viewport={"width": 700, "height": 400}), []
        page.route(
            lambda url: not url.startswith(view.url),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page.goto(view.url)
        page.wait_for_selector("text=No forecasts are arriving", timeout=60_000)
        view.show(forecast)
        page.wait_for_selector("text=1 in view", timeout=60_000)
        page.close()
    assert outside == []
