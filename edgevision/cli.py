"""Finds the command that was asked for, runs it, and turns a user's mistake into one line."""

import argparse
import importlib
import io
import logging
import os
import pkgutil
import sys
from importlib.metadata import version
from typing import NoReturn

from edgevision import commands
from edgevision.errors import UserError


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see --help)\n")


def build_parser(wanted: str | None) -> Parser:
    """Imports only the wanted command, so that a unit does not load the server's libraries."""
    parser = Parser(prog="edgevision")
    parser.add_argument("--version", action="version", version=version("edgevision"))
    if wanted == "--version":
        return parser
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted in names else names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        about = module.__doc__ or ""
        subparser = subparsers.add_parser(name, help=about.split("\n")[0], description=about)
        module.add_arguments(subparser)
        subparser.set_defaults(main=module.main)
    return parser


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    # Set before NumPy and OpenCV load: our matrices are tiny, and we word decoder errors ourselves.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", "64000000")  # refused before decoding
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(message)s")
    args = build_parser(argv[0] if argv else None).parse_args(argv)
    try:
        return args.main(args) or 0
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (UserError, OSError) as error:
        print(f"edgevision: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
