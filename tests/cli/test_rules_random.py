"""Random scenarios before the judge."""

import pytest

from judge.replay import judge
from judge.site import SiteReplay, SizingSiteReplay
from judge.sizing import SizingReplay
from random_scenarios import QUIET_FROM, SizingDrawer, add_site, random_scenario
from support import replayed
from surroundings import seeds

SEEDS = seeds(range(1, 301))


def check_scenario(scenario, follower=None):
    journal, summary = replayed(scenario)
    late = [event for event in journal[-100:] if event["t"] >= QUIET_FROM]
    assert late == [], "it never settles"
    jobs = judge(scenario, journal, summary, follower)
    if scenario["until"] > QUIET_FROM and all("duration" in job.keys for job in jobs):
        assert [job for job in jobs if job.state != "ended"] == [], "some jobs never end"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_scenario_keeps_the_rules(seed):
    check_scenario(random_scenario(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_sizes_and_deadlines_keep_the_rules_and_the_promises(seed):
    check_scenario(random_scenario(seed, SizingDrawer), SizingReplay)


@pytest.mark.parametrize("seed", SEEDS)
def test_budgets_and_hours_are_kept_beside_the_rules(seed):
    check_scenario(add_site(random_scenario(seed), seed), SiteReplay)


@pytest.mark.parametrize("seed", SEEDS)
def test_budgets_and_hours_are_kept_beside_sizes_and_promises(seed):
    check_scenario(add_site(random_scenario(seed, SizingDrawer), seed), SizingSiteReplay)


def test_the_random_scenarios_bring_up_every_rule():
    rules = set()
    for seed in range(1, 101):
        rules |= {event["rule"] for event in replayed(random_scenario(seed))[0] if "rule" in event}
    assert rules == {"reclaim", "fair-share", "priority", "turn", "hold"}
