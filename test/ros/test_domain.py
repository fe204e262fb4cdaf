import os

import pytest

from pose_forecast_node.ros import domain
from pose_forecast_node.ros.environment import stay_on_loopback

choose = domain.private_domain.__wrapped__


@pytest.mark.parametrize("robots", [30, 64, 99])
def test_a_demo_never_takes_the_robots_domain(monkeypatch, robots):
    monkeypatch.setenv("ROS_DOMAIN_ID", str(robots))
    monkeypatch.setattr(domain, "SOCKET_TABLES", ())
    for pid in range(70):
        monkeypatch.setattr(os, "getpid", lambda pid=pid: pid)
        assert choose() != robots


def test_nor_one_that_a_service_on_this_machine_uses(peer, monkeypatch):
    running = int(os.environ["ROS_DOMAIN_ID"])
    monkeypatch.delenv("ROS_DOMAIN_ID")
    monkeypatch.setattr(os, "getpid", lambda: running - domain.CHOICES[0])
    assert choose() != running


def test_a_process_keeps_its_domain(peer):
    first = os.environ["ROS_DOMAIN_ID"]
    stay_on_loopback()
    assert os.environ["ROS_DOMAIN_ID"] == first == str(domain.private_domain())
