"""Print our figures beside the papers'. Finished forests are kept, so a stopped run goes on."""

import argparse
import logging
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from edgevision.errors import UserError
from edgevision.training.recipe import load_recipe
from edgevision.training.reproduce.attention import attention
from edgevision.training.reproduce.lab import Lab
from edgevision.training.reproduce.pointing import Pointing
from edgevision.training.reproduce.smiles import smile

TABLES = ("pose", "layers", "contour", "neighbours", "channels", "smile", "attention")
TINY_STEP, TINY_SHARE = 11, 0.03  # one face in so many, and this share of the trees


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m edgevision.training.reproduce", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of training sets")
    parser.add_argument("--work", type=Path, default=Path("build/reproduce"))
    parser.add_argument(
        "--table", action="append", choices=TABLES, help="only this; may be repeated"
    )
    parser.add_argument(
        "--recipe", action="append", help="in place of both of ours; may be repeated"
    )
    parser.add_argument("--room-tool", type=Path, help="default: DATA/../../tools/virtual_room.py")
    parser.add_argument("--tiny", action="store_true", help="few faces and trees: only a trial")
    args = parser.parse_args(arguments)

    step, share = (TINY_STEP, TINY_SHARE) if args.tiny else (1, 1)
    names = args.recipe or ["paper", "default"]
    labs = [Lab(name, load_recipe(name), args.work, share) for name in names]
    tool = args.room_tool or args.data.resolve().parent.parent / "tools" / "virtual_room.py"
    pointing = cache(lambda: Pointing(args.data, step, labs))
    others: dict[str, Callable[[], str]] = {
        "smile": lambda: smile(args.data, step, labs),
        "attention": lambda: attention(args.data, step, labs, tool, args.work),
    }
    if args.tiny:
        print("A trial on a few faces and trees: these figures mean nothing.\n")
    for name in args.table or TABLES:
        print((others.get(name) or getattr(pointing(), name))(), flush=True)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        main()
    except UserError as error:
        sys.exit(f"reproduce: {error}")
