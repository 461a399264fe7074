"""Real photos of people, from the test packages, so that the repository holds none."""

import cv2
import matplotlib.cbook
import skimage.data


def real_portraits():
    """BGR images by name, each with one face."""
    hopper = matplotlib.cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    return {"astronaut": skimage.data.astronaut()[..., ::-1].copy(), "hopper": cv2.imread(hopper)}
