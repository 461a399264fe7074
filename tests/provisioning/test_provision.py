import csv
import io
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgevision.config.unit import load_unit
from edgevision.provisioning.boot import check_unit
from edgevision.provisioning.sheet import read_sheet


def unit(school, name):
    return check_unit(school / "provisioned/units" / name / "edgevision")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_row_overrides_the_shared_settings(school, provision):
    assert provision() is None
    first, second, hall = (unit(school, name) for name in ("room-101", "room-102", "hall"))
    assert (first.capture.rotation, first.room.name, second.room) == (180, "room.yaml", None)
    assert (first.privacy.smiles, second.privacy.smiles) == (True, False)
    assert (first.privacy.level, hall.privacy.level, hall.source) == ("seats", "room", "jetson")
    assert first.privacy.schedule.hours == {"mon-fri": ["08:30-15:30"]}
    assert second.privacy.schedule.hours == {
        "mon-thu": ["08:30-12:00", "13:00-15:30"],
        "fri": ["08:30-12:00"],
    }
    assert (hall.broker.username, hall.broker.uses_tls) == ("hall", True)
    assert len({one.broker.password() for one in (first, second, hall)}) == 3
    assert all(path.stat().st_mode & 0o077 == 0 for path in contents(school / "provisioned"))


def test_a_list_of_ids_and_a_broker_are_enough(school, provision):
    shutil.rmtree(school / "shared")
    assert "give --broker" in provision("id\n101\n")
    assert provision(None, "--broker", "mqtts://a.example:8884,mqtts://b.example") is None
    assert unit(school, "101").broker.nodes == [("a.example", 8884), ("b.example", 8883)]


def test_running_again_changes_nothing(school, provision):
    provision()
    before = contents(school / "provisioned")
    provision()
    assert contents(school / "provisioned") == before


def test_passwords_outlast_edits_to_the_sheet_and_lost_files(school, provision):
    out = school / "provisioned"
    provision("id\na\nb\nc\n")
    password, hashes = unit(school, "a").broker.password(), (out / "broker/passwords").read_text()
    shutil.rmtree(out / "units")
    (out / "secrets/b").unlink()
    assert provision("id\nnew\nb\na\n") is None
    assert unit(school, "a").broker.password() == password
    assert (out / "broker/passwords").read_text().startswith(hashes)
    assert "user c\n" not in (out / "broker/acl").read_text()
    (out / "secrets/a").write_text("another")
    assert "is not the password" in provision()


@pytest.mark.parametrize(
    "sheet",
    [
        "\ufeffid,level,smiles\r\n007,room,no\r\nZoë 1,,\r\n",
        "ID;Level;Smiles;;\n007;Room;FALSE;;\n;;;;\nZoe\u0308 1;;;;\n",
        'sep=;\n"id";"level";"smiles"\n"007";"room";"no"\n"Zoë 1";"";""\n',
        "Our rooms, 2027\t\t\n\nUnit ID\tPrivacy\tsmiles\n 007 \troom\tNo\nZoë 1\xa0\n",
        'notes, smiles, id, level, #floor\r"by the\nstairs", no, 007, room, 2\r, , Zoë 1\r',
    ],
)
def test_sheets_as_they_are_saved(school, provision, sheet):
    assert provision(sheet) is None
    privacy = unit(school, "007").privacy
    assert (privacy.level, privacy.smiles) == ("room", False)
    assert unit(school, "Zoë 1").privacy.level == "seats"


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("id,levle\na,room\n", ":1: unknown column 'levle'; use level"),
        ("id,level,privacy\na,room,seats\n", "two columns for level"),
        ("id\nLab\nlab\n", ":3: 'lab' is also on line 2"),
        ("id,level\na,room\n,room\n", ":3: the id is missing"),
        ("id,level\na,room\nb,rooms\n", ":3: privacy.level"),
        ("id\na\n../b\n", ":3: id"),
        ("id\na:b\n", "remove the ':'"),
        ('id,notes\n"a\nuser b",\n', "invisible"),
        ("id\nInstaller\n", "account for staff"),
        ("id\na\nTotal\n", "not a room"),
        ("id,source\na,picamra\n", "source: should be"),
        ("id,hours\na,08:30-15:30\n", "days and times"),
        ("id,hours\na,mon 8:30-12:00, 13:00-15:00\n", "cell 3 has no heading"),
        ("id,room_file\na,missing.yaml\n", "missing.yaml"),
        ('id,notes\na,"12 inch\nb,\nc,\n', "quotation mark"),
        ("id\nZoë\n".encode("cp1252"), "save it as CSV UTF-8"),
        ("room\n101\n", "no header row"),
        pytest.param("id\n" + "a\n" * 600_000, "limit of 1 MB", id="huge"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(school, provision, sheet, message):
    assert message in provision(sheet)
    assert not (school / "provisioned").exists()


def test_a_stray_shared_file_is_not_copied_to_every_card(school, provision):
    (school / "shared/ca.key").write_text("the school's signing key")
    assert "ca.key is not named" in provision()


@pytest.mark.parametrize("name", ["null", "no", "1e3", "- a", "it's", "{a}", "%u", "=1", "a~"])
def test_an_id_stays_text(school, provision, name):
    assert provision(f"id\n{name}\n") is None
    assert load_unit(school / "provisioned/units" / name / "edgevision/unit.yaml").id == name


cell = st.text('ab1 ,;"é\t', min_size=1, max_size=8).map(lambda text: f"x{text}x")


@settings(derandomize=True, max_examples=50, suppress_health_check=list(HealthCheck), deadline=None)
@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("id", "source"), *rows])
    (tmp_path / "rooms.csv").write_bytes(text.getvalue().encode("utf-8-sig"))
    assert [tuple(row.cells.values()) for row in read_sheet(tmp_path / "rooms.csv")] == rows
