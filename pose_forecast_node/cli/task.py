"""Record a task from the live topic, cut one from a recording, or check a folder of them."""

import itertools
import logging
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from pose_forecast_node.cli.options import (
    SEQUENCE,
    add_feature_options,
    add_input_options,
    positive,
    settings_from,
)
from pose_forecast_node.errors import InputError

if TYPE_CHECKING:
    from pose_forecast_node.features.encoder import PoseEncoder
    from pose_forecast_node.features.sequence import PoseSequence
    from pose_forecast_node.features.takes import TakeScore
    from pose_forecast_node.settings import Settings

log = logging.getLogger(__name__)
TASK = "the task's folder, such as tasks/hand_over, which gains a take; or an .npz to create"


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)
    record, cut, check = (
        actions.add_parser(action.__name__[1:], help=action.__doc__, description=action.__doc__)
        for action in (_record, _cut, _check)
    )
    record.add_argument("task", type=Path, metavar="TASK", help=TASK)
    record.add_argument("--seconds", type=positive, default=10.0, help="to record (default: 10)")
    record.add_argument("--wait", type=positive, default=3.0, help="to get ready (default: 3)")
    record.add_argument("--no-trim", action="store_true", help="keep a still start and end")
    cut.add_argument("input", metavar="INPUT", help=SEQUENCE)
    cut.add_argument("task", type=Path, metavar="TASK", help=TASK)
    for option, name, event in (("--from", "start", "starts"), ("--to", "end", "ends")):
        about = f"in the recording (default: where the movement {event})"
        cut.add_argument(option, dest=name, type=float, metavar="SECONDS", help=about)
    check.add_argument("tasks", metavar="FOLDER", help="as the node's tasks parameter names it")
    check.add_argument("--params-file", type=Path, help="the node's parameter file")
    add_input_options(record)
    add_input_options(cut)
    for one, action in ((record, _record), (cut, _cut), (check, _check)):
        add_feature_options(one)
        one.set_defaults(action=action)


def run(arguments: Namespace) -> int:
    from pose_forecast_node.features.encoder import PoseEncoder

    settings = settings_from(arguments)
    encoder = PoseEncoder.load(settings.features_model, backend="cpu")
    return int(arguments.action(arguments, settings, encoder) or 0)


def _record(arguments: Namespace, settings: "Settings", encoder: "PoseEncoder") -> None:
    """Record a take from the live topic."""
    from pose_forecast_node.features.takes import moving_span
    from pose_forecast_node.features.tasks import MAX_TASK_SECONDS
    from pose_forecast_node.recordings.sequences import choose_performers
    from pose_forecast_node.ros.tools.recorder import record_people

    _new_take(arguments.task)  # refused now, and not after the performance
    if arguments.seconds > MAX_TASK_SECONDS:
        raise InputError(f"--seconds can be at most {MAX_TASK_SECONDS}, as all takes together.")
    people = record_people(settings, encoder, arguments.wait, arguments.seconds)
    take = choose_performers(people)[0]
    _save(take if arguments.no_trim else take.between(*moving_span(take)), arguments.task)


def _cut(arguments: Namespace, settings: "Settings", encoder: "PoseEncoder") -> None:
    """Cut a take from a recording."""
    from pose_forecast_node.features.takes import moving_span
    from pose_forecast_node.recordings.sequences import Recording, choose_performers

    _new_take(arguments.task)
    everyone = Recording(arguments.input, settings, encoder).named()
    start = -math.inf if arguments.start is None else arguments.start
    end = math.inf if arguments.end is None else arguments.end
    if not (people := [part for person in everyone if len(part := person.between(start, end))]):
        spans = ", ".join(person.describe() for person in everyone[:6])
        raise InputError(f"Nobody is in view between --from and --to. There is: {spans}.")
    take = choose_performers(people)[0]
    first, last = moving_span(take)
    span = start if math.isfinite(start) else first, end if math.isfinite(end) else last
    _save(take.between(*span), arguments.task)


def _check(arguments: Namespace, settings: "Settings", encoder: "PoseEncoder") -> int:
    """Leave each take out in turn, and see whether the others recognise it."""
    from tqdm import tqdm

    from pose_forecast_node.features.takes import leave_each_out
    from pose_forecast_node.recordings.sequences import load_tasks

    tasks = load_tasks(settings, encoder)
    each, total = leave_each_out(tasks, settings.task_tolerance), sum(map(len, tasks.values()))
    scores = list(tqdm(each, total=total, unit="take", disable=None, delay=1))
    print("Recognised  Mistaken  Progress error  Take")
    for score in scores:
        shares = score.recognised, score.mistaken, score.progress_error
        cells = ["-" if math.isnan(share) else f"{share:.0%}" for share in shares]
        print("{:>10}{:>10}{:>16} ".format(*cells), score.take.name)
    for score in scores:
        if advice := _advice(score, settings.task_tolerance):
            print(f"{score.take.name} {advice}")
    failed = sum(score.missed or score.confused for score in scores)
    print(f"{failed} of {total} takes failed.")
    return int(failed > 0)


def _advice(score: "TakeScore", tolerance: float) -> str:
    if score.confused:
        return f"is taken for {score.mistaken_for}. Move it there, or cut out what they share."
    if score.missed and score.distance > tolerance:
        return (
            f"is {score.distance:.3f} m from the other takes, and task_tolerance is {tolerance}. "
            "Record it again, add takes like it, or raise that."
        )
    if score.missed:
        return "does not move as the other takes do. Cut its still parts, or record it again."
    alone = math.isnan(score.recognised)
    return f"is the only take of {score.task}. Add another to check that task." * alone


def _new_take(task: Path) -> Path:
    from pose_forecast_node._util.files import refuse_existing
    from pose_forecast_node.recordings.clips import find_recordings

    if task.suffix.lower() == ".npz":
        refuse_existing(task)
        return task
    if task.exists() and task in find_recordings([task], keep_tests=True):
        raise InputError(f"{task} is not a folder of takes. Move it into one, and name that.")
    names = (f"take{number}" for number in itertools.count(1))
    taken = {path.stem for path in task.glob("take*")}
    return task / f"{next(name for name in names if name not in taken)}.npz"


def _save(take: "PoseSequence", task: Path) -> None:
    from pose_forecast_node.recordings.sequences import write_take

    write_take(path := _new_take(task), take)
    print(f"Wrote {path}: {take.describe()}.")
