"""A unit's messages as lines to read: when, the topic, and the gist of the payload."""

import json
from datetime import datetime
from typing import Any

from edgevision.delivery import topics


def narrate(name: str, payload: bytes) -> str | None:
    """`name` is the topic under the unit's. None for the unit's housekeeping."""
    gist = {"attention": _attention, "smile": _smile, "summary": _summary}.get(name.split("/")[-1])
    if name == topics.STATUS:
        when, text = datetime.now(), payload.decode()
    elif gist:
        fields = json.loads(payload)
        when, text = datetime.fromisoformat(fields["time"].replace("Z", "+00:00")), gist(fields)
    else:
        return None
    return f"{when.astimezone():%H:%M:%S}  {name:<19} {text}"


def _attention(event: dict[str, Any]) -> str:
    after = event["previous"] and f"after {event['previous_seconds']:.1f} s of {event['previous']}"
    if "closed" in event:
        return f"{'(closed)':<12}{after}"
    pose = "" if event["yaw"] is None else "yaw {yaw:+3.0f}, pitch {pitch:+3.0f}".format(**event)
    return f"{event['target']:<12}{', '.join(filter(None, [pose, after]))}".rstrip()


def _smile(event: dict[str, Any]) -> str:
    return "starts" if event["smiling"] else f"{'ends':<12}after {event['seconds']:.1f} s"


def _summary(summary: dict[str, Any]) -> str:
    seconds = summary["seat_seconds"] | {"smiling": summary["smile_seconds"]}
    total = sum(summary["seat_seconds"].values())
    shares = [f"{name} {spent / total:.0%}" for name, spent in seconds.items() if spent and total]
    return f"{summary['seconds']:.1f} s: {', '.join(shares)}"
