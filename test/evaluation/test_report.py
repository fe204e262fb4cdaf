import csv
import json
import re

import numpy as np
import pytest

from pose_forecast_node.evaluation.evaluation import Evaluation
from pose_forecast_node.evaluation.report.page import write_report
from pose_forecast_node.evaluation.verdict import judge_radii
from pose_forecast_node.forecast.model_info import FIRST_MODEL
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from support import messages as m
from support.browser import opened
from support.streams import gliding

HOSTILE = "<img src=x onerror=document.title='run'></script>$\\frac$"
CPU = Settings(backend="cpu", learn=False)


def startled(seconds, at):
    """Stands, and at that frame sets off at 3 m/s."""
    clip = gliding(seconds, (0, 0, 0))
    clip[at:] += np.arange(len(clip) - at)[:, None, None, None] * [0.12, 0, 0]
    return clip


def rows_of(path, *key):
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    keyed = {tuple(row[column] for column in key): row for row in rows}
    assert len(keyed) == len(rows)
    return keyed


def test_the_report_in_a_browser(command, browser, tmp_path):
    standing = {f"take {n}": gliding(1.4, (0, 0, 0)) for n in range(30)}
    clips = tmp_path / "=SUM(1);@2.npz"
    np.savez(clips, **{HOSTILE: startled(4, 50)}, **standing)
    holed = two_people_meeting(3, 15)
    holed[:, :, 11:] = np.nan
    bag = m.write_bag(tmp_path / "bag", m.session("zed", holed, 15))
    report, together, apart = (tmp_path / name for name in ("r.html", "r.csv", "apart.csv"))
    outputs = ["--report", report, "--csv", together, "--csv-by-input", apart, "--json"]
    others = ["--compare", FIRST_MODEL, "--method", "support.methods:without_radii"]
    scores = json.loads(command("evaluate", bag, clips, *outputs, *others)[1])
    ours, theirs = (f"{s['mpjpe_mm']['1000']:.0f} mm" for s in (scores, scores["compared"]))
    assert ours != theirs

    with opened(browser, report.as_uri(), 1280, 720) as page:
        assert ours in page.inner_text("#headline")
        assert "learning on from scratch (1 of 2 recordings)" in page.inner_text("#headline")
        against = " ".join(page.inner_text("#against").split())
        assert f"shipped model + learning {ours}" in against
        assert f"forecaster_v1.onnx + learning {theirs}" in against
        assert "Kalman filter" in against
        alarms = page.locator("#trust .missed").all_inner_texts()
        for name, alarm in zip(("shipped model", "forecaster_v1.onnx"), alarms, strict=True):
            assert re.search(rf"{name}.* held [\d.]+% at [\d.]+ s on =SUM", alarm)
        for row, item in zip(page.locator("#inputs tbody tr").all(), scores["inputs"], strict=True):
            name, first, second, *_ = row.locator("td").all_inner_texts()
            assert name.startswith(item["input"])
            assert first.split()[0] == f"{item['mpjpe_mm']['1000']:.0f}"
            assert second.split()[0] == f"{item['compared']['mpjpe_mm']['1000']:.0f}"
        assert "15.4%" in page.inner_text("#input-1")
        assert page.locator(".people tbody tr").count() == 2 + 31
        assert page.locator(".moments").count() == 3
        assert f"1.96 s of clip {HOSTILE} in =SUM" in page.inner_text(".moment >> nth=0")
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")

        def picture(index=0):
            return page.evaluate(f"stages[{index}].canvas.toDataURL()")

        pictures = [picture(), picture(1)]
        canvas = ".moment canvas >> nth=0"
        for act in (
            lambda: page.fill("#frame", "24"),
            lambda: page.drag_and_drop(canvas, canvas, target_position={"x": 20, "y": 60}),
            lambda: (page.click("#play"), page.wait_for_function("() => slider.value < 20")),
        ):
            act()
            pictures.append(picture())
        assert len(set(pictures)) == 5
        page.click("#play")
        for link, path in (("together", together), ("by recording", apart)):
            with page.expect_download() as download:
                page.click(f"a:text-is('{link}')")
            assert download.value.path().read_bytes() == path.read_bytes()

        def overflowing(selector, size):
            test = f"(all) => all.filter((e) => e.scroll{size} > e.client{size} + 1).length"
            return page.eval_on_selector_all(selector, test)

        assert page.evaluate("answers.getBoundingClientRect().bottom + scrollY") < 720
        page.set_viewport_size({"width": 360, "height": 800})
        assert page.evaluate("answers.getBoundingClientRect().bottom + scrollY") < 800
        assert overflowing("html, td, th", "Width") == 0
        widths = page.eval_on_selector_all(
            "td:first-child", "(all) => all.map((e) => e.clientWidth)"
        )
        assert min(widths) > 90
        assert overflowing(".long", "Height") == 1
        page.emulate_media(media="print")
        assert overflowing(".long", "Height") == 0
        assert page.title() == "Pose forecast report"

    rows = rows_of(together, "method", "horizon_ms")
    assert (
        float(rows["kalman", "400"]["mpjpe_mm"]) == scores["baselines"]["kalman"]["mpjpe_mm"]["400"]
    )
    assert rows["compared", "400"]["name"] == "forecaster_v1.onnx"
    row = rows_of(apart, "input", "method", "horizon_ms")["'=SUM(1);'@2.npz", "model", "1000"]
    assert float(row["mpjpe_mm"]) == scores["inputs"][1]["mpjpe_mm"]["1000"]
    assert row["scoring"] == "window by window, learning off"


@pytest.mark.parametrize("way", [[], ["--stream"]])
def test_a_compared_model_scores_as_it_does_alone(command, tmp_path, way):
    np.savez(clip := tmp_path / "a.npz", two_people_meeting(3))
    both = json.loads(command("evaluate", clip, *way, "--json", "--compare", FIRST_MODEL)[1])
    old = json.loads(command("evaluate", clip, *way, "--json", "--model", FIRST_MODEL)[1])
    for score in ("mpjpe_mm", "radius_mm"):
        assert both["compared"][score] == pytest.approx(old[score], abs=0.11)
        assert both[score] != pytest.approx(old[score], abs=1)
    assert both["sha256"] != both["compared"]["sha256"] == old["sha256"]
    assert (both["name"], old["name"]) == ("shipped model", "forecaster_v1.onnx")


def test_inputs_of_one_name_are_scored_apart(command, tmp_path):
    for day, speed in (("monday", 1), ("tuesday", 0.5)):
        m.write_bag(
            tmp_path / day / "bag", m.session("zed", gliding(1.6, (speed, 0, 0), fps=10), 10)
        )
    bags = tmp_path / "monday/bag", tmp_path / "tuesday/bag"
    inputs = json.loads(command("evaluate", *bags, "--json")[1])["inputs"]
    errors = {item["input"]: item["baselines"]["hold_still"]["mpjpe_mm"]["1000"] for item in inputs}
    assert errors == pytest.approx({"monday/bag": 1000, "tuesday/bag": 500}, abs=30)
    assert "tuesday/bag: " in command("evaluate", *bags)[1]


def test_learning_is_never_credited_to_the_model_alone(command, tmp_path):
    np.savez(clip := tmp_path / "a.npz", gliding(1.4))
    for options, title, scoring in (
        ([], "shipped model  ", "window by window, learning off"),
        (["--stream"], "shipped model + learning", "streamed, learning on from scratch"),
        (["--stream", "--no-learn"], "shipped model  ", "streamed, learning off"),
    ):
        text = command("evaluate", clip, *options)[1]
        assert title in text
        assert scoring in text


def test_a_worst_moment_of_a_streamed_file_has_its_clip_and_time(tmp_path):
    np.savez(tmp_path / "a.npz", first=gliding(1.6, (0, 0, 0)), second=startled(2.6, 30))
    (scored,) = Evaluation([tmp_path / "a.npz"], CPU, stream=True).inputs
    worst = scored.details.worst["model"][0]
    assert (worst.clip, worst.stamp_ns) == ("second", None)
    assert worst.seconds == pytest.approx(1.2, abs=0.1)
    assert np.allclose(
        worst.history[-1], startled(2.6, 30)[round(25 * worst.seconds), 0], atol=0.05
    )


@pytest.mark.parametrize("killed", [False, True])
def test_a_worst_moment_counts_from_the_start_of_the_bag(tmp_path, killed):
    other = "/chatter", m.START - 8 * 10**9, m.cloud(0, "", gliding(0.04)[0])
    bag = m.write_bag(tmp_path / "bag", [other, *m.session("zed", startled(2.6, 30), 25)])
    if killed:
        (bag / "metadata.yaml").unlink()
    settings = Settings(backend="cpu", learn=False, input_topic="/zed/zed_node/body_trk/skeletons")
    worst = Evaluation([bag], settings).inputs[0].details.worst["model"][0]
    assert worst.seconds == pytest.approx(8 + 1.2, abs=0.1)
    assert worst.stamp_ns == m.START + round((worst.seconds - 8) * 1e9)


@pytest.mark.parametrize("stream", [False, True])
def test_a_worst_moment_after_a_gap_in_a_file_keeps_the_files_time(tmp_path, stream):
    times = 100 + np.arange(75) / 25 + 8 * (np.arange(75) >= 10)
    header = ",".join(["time", *(f"{joint}_{axis}" for joint in BODY_13.joints for axis in "xyz")])
    table = np.column_stack([times, startled(3, 44).reshape(75, -1)])
    np.savetxt(tmp_path / "a.csv", table, delimiter=",", header=header, comments="")
    (scored,) = Evaluation([tmp_path / "a.csv"], CPU, stream=stream).inputs
    assert scored.details.worst["model"][0].seconds == pytest.approx(8 + 44 / 25, abs=0.1)


def test_a_report_of_under_a_second_has_blanks(tmp_path):
    np.savez(tmp_path / "a.npz", gliding(0.5, (0, 0, 0)))
    write_report(tmp_path / "r.html", Evaluation([tmp_path / "a.npz"], CPU, stream=True))
    page = (tmp_path / "r.html").read_text()
    assert all(text in page for text in (">- mm<", "Too short to tell", "no error at 1 s to show"))


def test_the_verdict_follows_the_worst_recording_and_the_evidence(tmp_path):
    people = np.concatenate([gliding(14, (0, 0, 0), (3 * n, 0, 0)) for n in range(8)], 1)
    np.savez(tmp_path / "long.npz", people)
    np.savez(tmp_path / "short.npz", people[:35])
    np.savez(tmp_path / "bad.npz", startled(1.4, 33))

    def one_miss_in_78(history):
        radii = np.ones((len(history), 25, history.shape[2], 13))
        radii[::6, :, :, 0] = -1
        return np.repeat(history[:, -1:], 25, 1), radii

    def tight(history):
        return np.repeat(history[:, -1:], 25, 1), np.full(
            (len(history), 25, history.shape[2], 13), 0.1
        )

    paths = [tmp_path / f"{name}.npz" for name in ("long", "short", "bad")]
    evaluation = Evaluation(
        paths, CPU, methods={"near": one_miss_in_78, "tight": tight}, detailed=False
    )
    long, short, bad = evaluation.inputs
    answers = {key: verdict.answer for key, verdict in judge_radii([long], 0.99).items()}
    assert answers == {"model": "Yes", "near": "Nearly", "tight": "Yes"}
    assert judge_radii([short], 0.99)["tight"].answer == "Too short to tell"
    assert evaluation.summary()["methods"]["tight"]["coverage"]["1000"] > 0.99
    _, answer, reason = judge_radii([long, bad], 0.99)["tight"]
    assert (answer, "0.0% at 1 s on bad.npz" in reason) == ("No", True)


@pytest.mark.parametrize("second", ["x", "./x", "x/inside"])
def test_two_outputs_may_not_share_a_file(command, tmp_path, monkeypatch, second):
    monkeypatch.chdir(tmp_path)
    np.savez("a.npz", gliding(2))
    status, _, error = command("evaluate", "a.npz", "--csv", tmp_path / "x", "--report", second)
    assert (status, "would both write" in error, (tmp_path / "x").exists()) == (1, True, False)


def test_fail_above_gates(command, tmp_path):
    np.savez(tmp_path / "a.npz", two_people_meeting(4))
    assert [command("evaluate", tmp_path / "a.npz", "--fail-above", mm)[0] for mm in (1, 5000)] == [
        3,
        0,
    ]
