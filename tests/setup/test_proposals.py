import numpy as np
import pytest

from edgevision.config.room import Room
from edgevision.errors import UserError
from edgevision.setup.proposals import new_seats, places, propose, seatable
from tests.support.projection import CAMERAS, TrueCamera, room_of, seat_grid

TRUE = CAMERAS["front"]
ROOM = Room(**room_of(TRUE.by_look_at()))


def lesson(noses, true=TRUE, frames=20):
    """Heads that sway, are missed one time in five, and share the room with a passer-by."""
    rng = np.random.default_rng(0)
    sightings = []
    for frame in range(frames):
        seen = noses[rng.random(len(noses)) > 0.2]
        walker = [2 + 0.2 * frame, 2.6, 1.6]
        sightings.append(true.sighting([*seen + rng.normal(0, 0.012, seen.shape), walker]))
    return sightings


def positions(room):
    return room.seat_positions()[:, :2]


@pytest.mark.parametrize("true", [*CAMERAS.values(), TrueCamera((4, 0.2, 1.3), 0, 0)])
def test_new_seats_are_placed_and_named_by_row(true):
    noses = seat_grid(rows=2, across=1.1, back=1.5)
    camera = Room(**room_of(true.by_look_at(), noses)).camera.solved
    seats = new_seats(camera, places(lesson(noses, true)), 1.2)
    assert [seat.id for seat in seats] == [row + number for row in "AB" for number in "1234"]
    assert [seat.position for seat in seats] == pytest.approx(noses[:, :2], abs=0.1)


def test_rows_are_told_apart_when_students_differ_in_height():
    noses = seat_grid(columns=6, rows=5, back=0.95)
    noses += np.random.default_rng(1).uniform(-0.06, 0.06, noses.shape)
    seats = new_seats(ROOM.camera.solved, TRUE.sighting(noses), 1.2)
    assert [seat.id for seat in seats] == [row + number for row in "ABCDE" for number in "123456"]


def test_a_face_too_small_to_be_anybody_s_is_no_seat():
    found = np.vstack([TRUE.sighting(seat_grid()), (300, 900, 18)])
    assert np.array_equal(seatable(ROOM.camera.solved, found, 1.2), found[:-1])
    assert len(seatable(ROOM.camera.solved, found[:0], 1.2)) == 0


def test_a_long_break_does_not_wipe_out_the_lesson():
    teacher_alone = [TRUE.sighting([(4, 2.5, 1.6)])] * 100
    assert len(places(lesson(seat_grid()) + teacher_alone)) == 12


def test_an_unchanged_room_stays_as_it_is():
    proposal = propose(ROOM, places(lesson(seat_grid())))
    assert (proposal.room, proposal.notes) == (ROOM, [])


def test_a_moved_desk_is_followed_and_an_empty_one_is_left():
    noses = seat_grid()
    noses[3, 0] += 0.7
    proposal = propose(ROOM, places(lesson(np.delete(noses, 5, 0))))
    assert positions(proposal.room) == pytest.approx(noses[:, :2], abs=0.05)
    assert [note.split()[:2] for note in proposal.notes] == [["S3", "moved"], ["S5", "stays:"]]


@pytest.mark.parametrize("shift", [(0.5, 0, 0), (-0.3, 0.6, 0)])
def test_desks_that_moved_together_keep_their_names(shift):
    noses = seat_grid() + shift
    proposal = propose(ROOM, places(lesson(np.delete(noses, 6, 0))))
    assert positions(proposal.room) == pytest.approx(noses[:, :2], abs=0.06)


def test_an_excluded_student_is_not_given_to_an_empty_seat():
    contents = room_of(TRUE.by_look_at())
    contents["seats"][1]["excluded"] = True
    room = Room(**contents)
    proposal = propose(room, places(lesson(seat_grid()[1:])))
    assert proposal.room == room
    assert "S1 stays: it is excluded" in proposal.notes[1]


def test_nobody_seen_is_an_error_not_an_unchanged_room():
    with pytest.raises(UserError, match="no seated heads"):
        propose(ROOM, places([]))
