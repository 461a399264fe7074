"""The measures and folds of the papers' experiments, on drawn heads."""

import csv

import cv2
import numpy as np
import pytest

from edgevision.training.recipe import load_recipe
from edgevision.training.reproduce.__main__ import main
from edgevision.training.reproduce.lab import Lab
from edgevision.training.reproduce.pointing import (
    BY_PERSON,
    Pointing,
    contour_distance,
    pose_figures,
)
from edgevision.vision import fields as f
from tests.support.drawn_heads import drawn_head


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng, rows = tmp_path_factory.mktemp("data") / "pointing04", np.random.default_rng(0), []
    folder.mkdir()
    for index in range(660):
        yaw, pitch = 15 * rng.integers(-4, 5, 2)
        image, truth = drawn_head(yaw, pitch, False, rng)
        cv2.imwrite(str(folder / f"{index}.bmp"), image)
        side = truth[f.FACE_SIZE] / 0.866
        labels = dict(zip("xywh", (*(truth[f.FACE] - side / 2), side, side), strict=True))
        points = {
            "eye1": f.EYES,
            "eye2": f.EYES,
            "nose": f.NOSE,
            "mouth1": f.MOUTH,
            "mouth2": f.MOUTH,
        }
        for name, point in points.items():
            labels[f"{name}_x"], labels[f"{name}_y"] = truth[point]
        labels |= {"yaw": yaw, "pitch": pitch, "roll": 0, "smile": 0}
        row = {"file": f"{index}.bmp", "person": index % 15, "yaw": yaw, "pitch": pitch}
        rows.append(row | {f"model_{name}": value for name, value in labels.items()})
    with (folder / "labels.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return folder.parent


def test_pose_is_right_in_the_nearest_class_and_its_error_is_the_mean_of_both_axes():
    truth = np.array([[15, 0], [30, 60], [75, -90], [0, -15]])
    found = np.array([[23, 2], [66, 30], [90, -70], [0, -25]])
    assert pose_figures(found, truth)[:4] == pytest.approx([75, 75, 50, (10 + 66 + 35 + 10) / 8])


def test_contours_are_as_far_apart_as_their_nearest_points():
    inner, outer = f.blank(2)
    for row, radius in ((inner, 20), (outer, 23)):
        row[f.ELLIPSE], row[[f.HALF_WIDTH, f.HALF_HEIGHT]] = (5, 9), radius
    assert contour_distance([inner, outer], [outer, outer]) == pytest.approx([3, 0], abs=0.01)


def test_no_stage_of_a_fold_sees_the_people_that_it_is_tested_on(data, tmp_path):
    def first_fold(work, spoil):
        lab = Lab("default", load_recipe("default"), tmp_path / work, 0.002)
        pointing = Pointing(data, 11, [lab])
        tested, people = pointing.fold_of[BY_PERSON] == 0, pointing.faces.labels("person")
        assert not set(people[tested]) & set(people[~tested])
        if spoil:
            pointing.faces.examples.images[tested] = pointing.angles[tested] = 0
        return pointing.fold(lab, lab.until("yaw"), tested).last.forests

    for one, other in zip(first_fold("a", False), first_fold("b", True), strict=True):
        assert np.array_equal(one.tests, other.tests)
        assert np.array_equal(one.leaves, other.leaves)


def test_a_second_run_prints_the_same_from_the_forests_that_it_kept(data, tmp_path, capsys):
    arguments = [f"--data={data}", f"--work={tmp_path}", "--tiny", "--recipe=default"]
    main([*arguments, "--table=layers", "--table=contour"])
    first, kept = capsys.readouterr().out, {p: p.stat().st_mtime_ns for p in tmp_path.iterdir()}
    assert "against derived ellipses" in first
    assert first.count("| Default recipe") == 2
    assert "nan" not in first
    main([*arguments, "--table=layers", "--table=contour"])
    assert capsys.readouterr().out == first
    assert kept == {p: p.stat().st_mtime_ns for p in tmp_path.iterdir()}
