import subprocess
import sys

import pytest


@pytest.mark.slow
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("broker", ["mosquitto", "rabbitmq"])
def test_a_small_school_loses_nothing(broker):
    options = ["--broker", broker, "--units", "24", "--seconds", "10"]
    printed = subprocess.check_output([sys.executable, "-m", "tests.scale.school", *options])
    assert b"each recorded once" in printed
    assert (b"left the dead node" in printed) == (broker == "rabbitmq")
