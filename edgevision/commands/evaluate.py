"""Print a model's accuracy, as JSON, on the part of the training sets that training leaves out."""

import argparse
import json
from pathlib import Path

from edgevision.vision.model import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="the folder of training sets")
    parser.add_argument("--model", type=Path, metavar="FILE", help="in place of the shipped model")


def main(args: argparse.Namespace) -> None:
    from edgevision.training.evaluation import evaluate

    print(json.dumps(evaluate(load_model(args.model), args.data), indent=1))
