"""The lists of released names, in tests/compatibility/surface.

Each line there has a place and the names in it. A name that is missing fails for good. A new one
fails until it is listed, which ALLOT_RECORD=1 does.
"""

import os

from surroundings import ROOT

KEPT = ROOT / "tests/compatibility"
# Their keys are data, not names of fields.
MAPS = {"set", "sources", "request", "changes", "prices", "unavailable", "use_by_model", "stated",
        "cells", "speeds"}


def holds(list_name, found):
    path = KEPT / "surface" / f"{list_name}.txt"
    lines = [line.rpartition(":") for line in path.read_text().splitlines()]
    released = {(place, name) for place, _, names in lines for name in ["", *names.split()]}
    now = {(place, name) for place, names in found.items() for name in ["", *names]}
    assert released <= now, f"these were released, and must keep working: {sorted(released - now)}"
    if os.environ.get("ALLOT_RECORD"):
        path.write_text("".join(" ".join([f"{place}:", *sorted(set(names))]) + "\n"
                                for place, names in sorted(found.items())))
    else:
        assert now <= released, f"list these new ones with ALLOT_RECORD=1: {sorted(now - released)}"


def fields(place, value, found):
    """Adds those of a JSON value, at every depth."""
    if isinstance(value, list):
        for item in value:
            fields(place, item, found)
    elif isinstance(value, dict):
        found[place] |= value.keys()
        for name, item in value.items():
            if name not in MAPS:
                fields(f"{place} .{name}", item, found)
    return found


def event_fields(events, found):
    for event in events:
        fields(f"event {event['event']}", event, found)
    return found
