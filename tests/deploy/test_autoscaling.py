import json
import signal

from actorq.dashboard.probes import PROBE_TIMEOUT
from devkit.waiting import wait_until
from tests.dashboard.site import Site

KEDA_TIMEOUT = 3


def test_the_backlog_gives_up_on_a_frozen_dispatcher_before_keda_does_and_says_why(fleet):
    dispatcher, site = fleet.actors("dispatcher"), Site.start(fleet)
    fleet.client.put("default", 1)
    assert wait_until(lambda: site.get("/backlog/default").status == 200, timeout=60)

    dispatcher.popen.send_signal(signal.SIGSTOP)
    frozen = site.get("/backlog/default")
    dispatcher.popen.send_signal(signal.SIGCONT)

    assert PROBE_TIMEOUT < KEDA_TIMEOUT
    assert (frozen.status, f"dispatcher did not answer within {PROBE_TIMEOUT} s" in frozen.text) == (503, True)
    assert wait_until(lambda: json.loads(site.get("/backlog/default").text).get("backlog") == 1, timeout=60)
