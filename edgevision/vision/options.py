"""The command-line options of every command that runs the pipeline."""

import argparse
from pathlib import Path

from edgevision.errors import UserError


def add_pipeline_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=Path, metavar="FILE", help="in place of the shipped model")
    parser.add_argument("--threads", type=int, default=1, help="for the forests (default: 1)")


def check_pipeline_options(args: argparse.Namespace) -> None:
    if args.threads < 1:
        raise UserError("--threads must be 1 or more")
