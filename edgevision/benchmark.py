"""Times the pipeline from decoded frames to serialised events."""

import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from edgevision.config.room import Room
from edgevision.errors import UserError
from edgevision.events import EventMaker, serialise
from edgevision.pipeline import Pipeline
from edgevision.vision.model import Model

WARM_UP_SECONDS = 1.0


def measure(
    model: Model, room: Room | None, frames: Iterable[tuple[np.ndarray, float]], threads: int = 1
) -> dict[str, Any]:
    """`frames` are pictures with their seconds from the start. Making them is not timed."""
    pipeline, events = Pipeline(model, room, threads), EventMaker()
    spent: list[tuple[float, float]] = []
    posed = []
    for image, seconds in frames:
        if not spent:
            pipeline.reader.clear_seconds()
        start, cpu_start = time.perf_counter(), time.thread_time()
        reading = pipeline.process(image, seconds)
        if room and reading.seats:
            for message in events.update(reading.seats, seconds, room.revision):
                serialise(message, "bench", "boot")
        if seconds >= WARM_UP_SECONDS:
            spent.append((time.perf_counter() - start, time.thread_time() - cpu_start))
            posed.append(np.count_nonzero(~np.isnan(reading.heads.yaw)))
    if not spent:
        raise UserError("the video must be longer than the first second, which is not timed")
    ms, cpu_ms = 1000 * np.array(spent).T
    stages = {name: 1000 * total / len(ms) for name, total in pipeline.reader.seconds().items()}
    stages["seats_and_events"] = ms.mean() - sum(stages.values())
    return {
        "ms_per_frame": round(ms.mean(), 3),
        "ms_p99": round(np.percentile(ms, 99), 3),
        "cpu_ms_per_frame": round(cpu_ms.mean(), 3),  # of this thread: less if others took its core
        "seats_tracked" if room else "heads_found": round(np.mean(posed), 2),
        "frames": len(ms),
        "threads": threads,
        "stages_ms": {name: round(value, 3) for name, value in stages.items()},
    }
