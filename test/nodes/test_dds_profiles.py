"""The profiles for Fast DDS. benchmarks/joining.py measures what this one setting is for."""

from xml.etree import ElementTree

import pytest

from surgatt_ros.data.files.resources import share

FIRST_CHECK_S = 1.0  # Fast DDS's default. From this age on, opening a port may block the sender.
HANDSHAKE_S = 0.6  # Room for the exchange that leads from an announcement to a first message.


@pytest.mark.parametrize("name", ["fastdds_local.xml", "fastdds_two_hosts.xml"])
def test_new_program_is_reached_before_its_port_is_first_checked(name):
    period = ElementTree.parse(share() / "config" / name).find(".//{*}leaseAnnouncement")
    period_s = int(period.findtext("{*}sec")) + int(period.findtext("{*}nanosec", "0")) / 1e9
    assert 0 < period_s < FIRST_CHECK_S - HANDSHAKE_S
