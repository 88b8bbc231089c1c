"""What a server measures reaches its scheduler. The GPUs and the rack's meter are stand-ins."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import allot, eventually, gpus_of, listed, reaches, sleeper

pytest_plugins = ["rig"]
QUICK = {"telemetry": {"interval": "0.05s"}}


class StandInMeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.page.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def meter():
    with HTTPServer(("127.0.0.1", 0), StandInMeter) as made:
        made.page = ""
        threading.Thread(target=made.serve_forever, args=[0.02], daemon=True).start()
        yield made
        made.shutdown()


def start(rig, budget):
    rig.start(more={**QUICK, "power": [{"budget": budget}], "policy": {"sustain": "0.5s"}})


def test_a_job_waits_for_power_until_its_neighbour_is_measured_to_draw_less(rig):
    rig.add("H100", "off", "watts 690", "watt-limit 700").add("H100", "off", "watts 690",
                                                              "watt-limit 700")
    start(rig, "1kW")
    first, second = sleeper(), sleeper()
    eventually(lambda: "310 W" in allot("why", second).stdout)
    assert listed("report", "capacity")["now"]["gpus"]["stranded"]["power"] == 1
    assert listed("report", "usage")["total"]["energy_kwh"] > 0
    rig.set(gpus_of(first)[0], "watts 250", "watt-limit 700")
    reaches(second, "running")


def test_a_gpus_own_limit_counts_and_not_its_models(rig):
    rig.add("H100", "off", "watt-limit 400").add("H100", "off", "watt-limit 400")
    start(rig, "800W")
    eventually(lambda: allot("submit", "--dry-run", "--gpus", 2, "--", "true",
                             status=None).returncode == 0)


def test_a_throttled_gpu_is_given_out_last(rig):
    rig.add("H100", "off", "clocks 0x40").add("H100", "off").start(more=QUICK)
    eventually(lambda: listed("gpus")[0]["telemetry"]["throttled"])
    assert [gpus_of(sleeper()) for _ in range(2)] == [[1], [0]]


def test_a_meter_holds_jobs_back_and_one_that_fails_is_told_of(configured, meter):
    def shows(watts):
        meter.page = f'pdu{{rack="a",feed="1"}} {watts}\npdu{{rack="a",feed="2"}} {watts}\n' \
                     'pdu{rack="b"} 9000\n'

    shows(900)
    configured(json.dumps({**QUICK, "policy": {"sustain": "0.3s"}, "power": [{
        "budget": "2kW", "meter": {"url": f"http://127.0.0.1:{meter.server_port}/",
                                   "metric": "pdu", "labels": {"rack": "a"}}}]}))
    eventually(lambda: "200 W" in allot("submit", "--dry-run", "--", "true").stdout)
    job = sleeper()
    assert listed("why", job)["estimate"]["why_none"]
    shows(100)
    reaches(job, "running")
    shows("NaN")
    eventually(lambda: "no usable sample of pdu" in allot("check", status=None).stdout)
