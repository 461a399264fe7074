"""Text for a terminal. Whatever came from the broker goes through `plain` first."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator


def plain(text: str) -> str:
    """Without control characters, which could drive the terminal or forge a line."""
    return "".join(character if character.isprintable() else "?" for character in text)


def painted(text: str, style: str) -> str:
    """`style` is a list of SGR parameters, such as 1;31."""
    wanted = style and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{style}m{text}\x1b[0m" if wanted else text


def age(seconds: float) -> str:
    for size, name in ((86400, "d"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds // size:.0f} {name}"
    return f"{max(seconds, 0):.0f} s"


@contextlib.contextmanager
def full_screen() -> Iterator[Callable[[list[str]], None]]:
    """Gives a function that shows lines. They are cut at the edge, and leave no scrollback."""
    shown: list[str] = []

    def show(lines: list[str]) -> None:
        if lines != shown:
            shown[:] = lines
            text = "\n".join(f"\x1b[2K{line}" for line in lines)
            print(f"\x1b[H{text}\x1b[J", end="", flush=True)

    print("\x1b[?1049h\x1b[?25l\x1b[?7l", end="")
    try:
        yield show
    finally:
        print("\x1b[?7h\x1b[?25h\x1b[?1049l", end="", flush=True)
