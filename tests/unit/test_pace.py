from edgevision.unit.clock import Clock
from edgevision.unit.pace import Pace


def play(pace, start, seconds, cost):
    now = start
    while now < start + seconds:
        now = max(now, pace.next_frame_at)
        pace.count(now, now + cost)
        now += max(cost, 1 / pace.wanted_fps)
        pace.review(now)
    return now


def test_a_unit_that_cannot_keep_up_leaves_time_for_delivery_and_recovers():
    pace = Pace(10, lambda: None)
    now = play(pace, 0, 20, cost=0.2)
    assert (pace.limited_by, pace.fps, pace.ms_per_frame) == ("load", 4, 200)
    play(pace, now, 20, cost=0.02)
    assert (pace.limited_by, pace.fps) == (None, 10)


def test_a_hot_unit_slows_down_until_it_has_cooled():
    celsius = [82]
    pace = Pace(10, lambda: celsius[0])
    now = play(pace, 0, 60, cost=0.02)
    assert (pace.limited_by, pace.fps) == ("heat", 2)
    celsius[0] = 75
    now = play(pace, now, 60, cost=0.02)
    assert pace.limit_fps == 2
    celsius[0] = 60
    play(pace, now, 120, cost=0.02)
    assert (pace.limited_by, pace.fps) == (None, 10)


def test_a_clock_in_1970_is_not_believed_even_with_a_battery():
    clock = Clock("system")
    clock.wall = lambda: 12.0
    assert not clock.check()
    assert clock.now_ms() is None
