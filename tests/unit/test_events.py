import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.events import EventMaker, serialise, unreadable
from edgevision.readings import BUILT_IN_TARGETS

NAMES = ("board", *BUILT_IN_TARGETS)
NOON_MS = 1_772_452_800_000  # 2026-03-02T12:00:00Z


def seats(smiling=None, **targets):
    return replace(
        unreadable(tuple(targets)),
        target_names=NAMES,
        target=np.array([NAMES.index(target) for target in targets.values()], int),
        smiling=np.array(smiling or [0] * len(targets), int),
        confidence=np.full(len(targets), 0.9, np.float32),
    )


def sent(messages, kind=None):
    return [json.loads(serialise(m, "u", "b")) for m in messages if kind in (None, m.kind)]


def test_every_seat_is_sent_at_the_start_and_then_only_on_a_change():
    maker = EventMaker(offset_ms=NOON_MS)
    first = sent(maker.update(seats(A="board", B="absent"), 1.0, 7))
    assert [(e["seat"], e["target"], e["previous"]) for e in first] == [
        ("A", "board", None),
        ("B", "absent", None),
    ]
    assert maker.update(seats(A="board", B="absent"), 2.0, 7) == []
    assert sent(maker.update(seats(A="desk", B="absent"), 3.5, 7)) == [
        {"unit": "u", "time": "2026-03-02T12:00:03.500Z", "revision": 7, "boot": "b", "seq": 3}
        | {"seat": "A", "target": "desk", "previous": "board", "previous_seconds": 2.5}
        | {"confidence": 0.9, "yaw": None, "pitch": None}
    ]


def test_a_pipeline_may_reuse_its_arrays():
    maker, now = EventMaker(), seats(A="board")
    maker.update(now, 0)
    now.target[0] = NAMES.index("away")
    assert [event["target"] for event in sent(maker.update(now, 1))] == ["away"]


def test_a_hidden_mouth_ends_a_smile_without_being_no_smile():
    maker = EventMaker()
    made = [
        message
        for second, smiling in enumerate([0, -1, 1, 1, -1, 0, 1, 0])
        for message in maker.update(seats([smiling], A="board"), second)
    ]
    smiles = [(event["smiling"], event.get("seconds")) for event in sent(made, "smile")]
    assert smiles == [(True, None), (None, 2), (True, None), (False, 1)]
    (summary,) = sent(maker.close(8, "stop"), "summary")
    assert (summary["smile_seconds"], summary["mouth_seconds"]) == (3, 6)


def test_summaries_end_on_tens_of_the_clock_even_without_frames():
    maker = EventMaker(offset_ms=NOON_MS + 3000)
    maker.update(seats(A="board"), 0)
    assert [(s["start"][17:], s["time"][17:], s["seconds"]) for s in sent(maker.tick(18))] == [
        ("03.000Z", "10.000Z", 7),
        ("10.000Z", "20.000Z", 10),
    ]


def test_a_new_room_closes_removed_seats_and_leaves_the_others_alone():
    maker = EventMaker()
    maker.update(seats([1, 0], A="board", B="desk"), 0, 1)
    summary, smile, closed, opened = sent(maker.update(seats(B="desk", C="away"), 4, 2))
    assert (summary["revision"], list(summary["seats"])) == (1, ["A", "B"])
    assert (smile["seat"], smile["seconds"]) == ("A", 4)
    assert (closed["seat"], closed["closed"], closed["revision"]) == ("A", "removed", 1)
    assert (opened["seat"], opened["previous"], opened["revision"]) == ("C", None, 2)
    assert sent(maker.close(9, "stop"), "attention")[0]["previous_seconds"] == 9


@pytest.mark.parametrize("jump_ms", [-3_600_000, 86_400_500])
def test_a_clock_jump_changes_no_duration(jump_ms):
    maker = EventMaker(offset_ms=NOON_MS)
    made = maker.update(seats(A="board"), 0)
    made += maker.set_clock(NOON_MS + jump_ms, 4)
    made += maker.close(25, "stop")
    assert sum(summary["seconds"] for summary in sent(made, "summary")) == 25
    assert sent(made)[-1]["previous_seconds"] == 25
    assert made[-1].time_ms == NOON_MS + jump_ms + 25_000


@pytest.mark.parametrize(("readable", "total"), [(5, 50), (4, None)])
def test_level_room_publishes_only_totals_and_only_of_five_or_more(readable, total):
    maker = EventMaker("room")
    targets = {f"seat{at}": "board" if at < readable else "unknown" for at in range(8)}
    made = maker.update(seats([1] * readable + [-1] * (8 - readable), **targets), 0)
    (summary,) = sent(made + maker.close(10, "stop"))
    assert summary["seq"] == 1
    assert (summary["seat_seconds"] or {}).get("board") == summary["smile_seconds"] == total
    assert "seat0" not in json.dumps(summary)


def test_without_smiles_nothing_tells_of_one():
    maker = EventMaker(smiles=False)
    made = maker.update(seats([1], A="board"), 0) + maker.close(5, "stop")
    assert [(m.seq, m.kind) for m in made] == [(1, "attention"), (2, "summary"), (3, "attention")]
    (summary,) = sent(made, "summary")
    seat = summary["seats"]["A"]
    assert {summary["smile_seconds"], seat["smile_seconds"], seat["smiling"]} == {None}


frame = st.tuples(st.integers(0, 15_000), *[st.sampled_from(NAMES)] * 2, st.integers(-1, 1))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(frame, min_size=1, max_size=30), st.integers(0, 9999))
def test_events_and_summaries_both_account_for_every_millisecond(frames, offset_ms):
    maker, made, now_ms, truth = EventMaker(offset_ms=offset_ms), [], 0, Counter()
    for length_ms, a, b, smiling in frames:
        made += maker.update(seats([smiling, 0], A=a, B=b), now_ms / 1000)
        now_ms += length_ms
        for key in (a, b, "smile") if smiling == 1 else (a, b):
            truth[key] += length_ms
    made += maker.close(now_ms / 1000, "stop")
    by_event, by_summary = Counter(), Counter()
    for event in sent(made, "attention"):
        by_event[event["previous"]] += round((event["previous_seconds"] or 0) * 1000)
    by_event["smile"] = sum(round(e.get("seconds", 0) * 1000) for e in sent(made, "smile"))
    for summary in sent(made, "summary"):
        totals = summary["seat_seconds"] | {"smile": summary["smile_seconds"]}
        by_summary.update({key: round(seconds * 1000) for key, seconds in totals.items()})
    assert +by_event == +by_summary == +truth
    assert [message.seq for message in made] == list(range(1, len(made) + 1))
    assert [m.time_ms for m in made] == sorted(m.time_ms for m in made)
