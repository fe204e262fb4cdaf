"""What the robot would have been told, by way of `pose-forecast replay`."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

from rosbags.highlevel import AnyReader

from pose_forecast_node.cli.main import main
from support.messages import write_bag


def replayed(folder, messages, *options, **parameters):
    """Each topic's last name, then time, to its message. Collision objects come as lists."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    values = {"backend": "cpu", **parameters}
    (folder / "p.yaml").write_text(json.dumps({"/**": {"ros__parameters": values}}))
    bag = write_bag(folder / "in", sorted(messages, key=lambda message: message[1]))
    arguments = [bag, folder / "out", "--params-file", folder / "p.yaml", *options]
    assert main(["replay", *map(str, arguments)]) == 0
    topics = defaultdict(dict)
    with AnyReader([folder / "out"]) as reader:
        for connection, time, data in reader.messages():
            name, message = (
                connection.topic.split("/")[-1],
                reader.deserialize(data, connection.msgtype),
            )
            if name == "collision_objects":
                topics[name].setdefault(time, []).append(message)
            else:
                topics[name][time] = message
    return topics
