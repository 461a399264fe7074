"""Rebuild the model from the training sets.

Finished stages are kept in the work folder, so a run that was stopped goes on where it was.
"""

import argparse
from pathlib import Path

from edgevision.vision.model import SHIPPED, load_model, save_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, required=True, help="the folder of training sets")
    parser.add_argument("--recipe", default="default", help="default, paper, or a recipe file")
    parser.add_argument("--out", type=Path, default=Path("model.forest"), help="the model to write")
    parser.add_argument("--work", type=Path, default=Path("build/train"), help="needs 5 GB free")
    parser.add_argument(
        "--stage", action="append", default=[], help="train only this stage; may be repeated"
    )
    parser.add_argument(
        "--model", type=Path, default=SHIPPED, help="where --stage takes the other stages from"
    )


def main(args: argparse.Namespace) -> None:
    from edgevision.training.calibration import calibrated
    from edgevision.training.recipe import load_recipe
    from edgevision.training.trainer import Trainer

    args.out.parent.mkdir(parents=True, exist_ok=True)
    trainer = Trainer(load_recipe(args.recipe), args.data, args.work)
    model = trainer.train(args.stage, load_model(args.model) if args.stage else None)
    save_model(args.out, calibrated(model, args.data))
    print(args.out)
