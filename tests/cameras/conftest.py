import pytest

from edgevision.cameras import camera, open_camera


@pytest.fixture
def opened(monkeypatch):
    """Opens cameras that retry quickly, and closes them after the test."""
    monkeypatch.setattr(camera, "FIRST_RETRY_SECONDS", 0.05)
    monkeypatch.setattr(camera, "LAST_RETRY_SECONDS", 0.4)
    cameras = []

    def open_one(source, size=None, fps=20, rotation=0, masks=()):
        cameras.append(open_camera(str(source), size, fps, rotation, masks))
        return cameras[-1]

    yield open_one
    for one in cameras:
        one.close()
