import json
import random
import sqlite3

import pytest

from edgevision.delivery import outbox as outbox_module
from edgevision.delivery import replay
from edgevision.delivery.outbox import DAY_MS, Outbox
from edgevision.errors import UserError
from edgevision.events import Message

NOW_MS = 1_772_452_800_000


def messages(first, last):
    body = '{"target":"board","previous":"desk","previous_seconds":1.5}'
    return [
        Message(seq, "attention", "A1", seq, NOW_MS + seq, 1, body)
        for seq in range(first, last + 1)
    ]


def seqs(outbox, boot=None):
    return [message.seq for message in outbox.read(boot or outbox.boot, 0)]


def opened(folder, unit="room-101", max_bytes=1e9):
    return Outbox(folder, unit, max_bytes)


def filled(folder, count, sent=0):
    outbox = opened(folder)
    outbox.add(messages(1, count))
    outbox.add_room(1, '{"revision":1}')
    outbox.mark_sent(outbox.boot, sent)
    outbox.close()
    return outbox.boot.name


def test_what_was_not_sent_outlasts_a_restart_with_its_room(tmp_path):
    name = filled(tmp_path, 100, sent=60)
    outbox = opened(tmp_path)
    boot = outbox.oldest_unsent()
    assert (boot.name, outbox.queued, outbox.room(boot, 1)) == (name, 40, '{"revision":1}')
    assert list(outbox.read(boot, boot.sent)) == messages(61, 100)
    assert (tmp_path / "outbox.sqlite").stat().st_mode & 0o077 == 0


def test_past_its_limit_the_oldest_go_and_only_unsent_ones_are_counted(tmp_path):
    outbox = opened(tmp_path, max_bytes=200_000)
    outbox.add(messages(1, 1000))
    outbox.mark_sent(outbox.boot, 500)
    for first in range(1001, 6000, 500):
        outbox.add(messages(first, first + 499))
        outbox.sync()
    kept = seqs(outbox)
    assert kept == list(range(kept[0], 6001)) and 1000 < len(kept) < 3000
    assert (outbox.dropped, outbox.queued) == (kept[0] - 501, len(kept))
    outbox.close()
    assert opened(tmp_path).dropped == kept[0] - 501


def test_keep_days_counts_from_delivery_and_spares_the_unsent(tmp_path):
    name = filled(tmp_path, 100, sent=60)
    outbox = opened(tmp_path)
    boot = outbox.boots[name]
    for day, kept in ((30, 100), (36.9, 100), (37.1, 40)):
        outbox.expire(NOW_MS + round(day * DAY_MS), 7)
        assert len(seqs(outbox, boot)) == kept
    outbox.mark_sent(boot, 100)
    outbox.expire(NOW_MS + 40 * DAY_MS, 0)
    assert list(outbox.boots) == [outbox.boot.name] and outbox.room(boot, 1) is None


def test_a_full_disk_costs_durability_until_there_is_room_again(tmp_path, monkeypatch):
    outbox = opened(tmp_path)
    outbox.add(messages(1, 10))
    outbox.sync()
    outbox._file.db.execute("PRAGMA max_page_count = 1")  # SQLite's own way to fill a disk
    outbox.add(messages(11, 500))
    outbox.sync()
    assert "full" in outbox.problem
    assert (seqs(outbox), outbox.dropped) == (list(range(1, 501)), 0)
    monkeypatch.setattr(outbox_module, "MEMORY_BYTES", 100_000)
    outbox.sync()
    kept = seqs(outbox)
    assert 0 < outbox.dropped == 500 - len(kept)
    outbox._file.db.execute("PRAGMA max_page_count = 1000000")
    outbox.close()
    assert outbox.problem is None
    again = opened(tmp_path)
    assert seqs(again, again.oldest_unsent()) == kept


@pytest.mark.parametrize("seed", range(40))
def test_damage_anywhere_gives_right_messages_or_none_and_the_unit_carries_on(tmp_path, seed):
    filled(tmp_path, 100)
    chance, path = random.Random(seed), tmp_path / "outbox.sqlite"
    data = bytearray(path.read_bytes())
    at, length = chance.randrange(len(data)), chance.choice([1, 30, 1024])
    data[at : at + length] = chance.randbytes(length)
    path.write_bytes(data[:at] if seed % 10 == 9 else data)
    outbox = opened(tmp_path)
    found = [message for boot in list(outbox.boots.values()) for message in outbox.read(boot, 0)]
    assert set(found) <= set(messages(1, 100))
    outbox.add(messages(1, 5))
    for _ in range(2):
        outbox.sync()
    assert (seqs(outbox), outbox.problem) == ([1, 2, 3, 4, 5], None)
    assert (tmp_path / "outbox.set-aside").exists() == bool(outbox.set_aside)


def test_a_cloned_card_does_not_send_another_rooms_events(tmp_path):
    filled(tmp_path, 10)
    outbox = opened(tmp_path, "room-102")
    assert (outbox.queued, outbox.set_aside) == (0, "it belongs to unit 'room-101'")


def test_a_later_releases_outbox_is_left_alone(tmp_path):
    filled(tmp_path, 10)
    db = sqlite3.connect(tmp_path / "outbox.sqlite")
    db.executescript("PRAGMA user_version = 2; PRAGMA application_id = 2")
    db.close()
    with pytest.raises(UserError, match="later release"):
        opened(tmp_path)


def test_a_replay_covers_only_what_it_could_enclose(tmp_path):
    name = filled(tmp_path, 700, sent=700)
    outbox = opened(tmp_path)

    def ask(**request):
        return json.loads(replay.answer(outbox, replay.Request(**request))[0])

    batch = ask(boot=name, ranges=[(3, 4), (101, 650), (690, 695)], rooms=[1, 2])
    assert batch["covered"] == [[3, 4], [101, 598]]
    assert [payload["seq"] for _, payload in batch["messages"]] == [3, 4, *range(101, 599)]
    assert batch["rooms"] == {"1": {"revision": 1}, "2": None}
    assert ask(boot="expired", ranges=[(1, 9)])["covered"] == [[1, 9]]
    outbox.add(messages(1, 5))
    assert ask(boot=outbox.boot.name, ranges=[(1, 9)])["covered"] == []
