"""Print the JSON Schema of room.yaml or unit.yaml, for an editor to complete and check them."""

import argparse
import json

from pydantic import BaseModel

from edgevision.config.room import Room
from edgevision.config.unit import Unit

MODELS: dict[str, type[BaseModel]] = {"room": Room, "unit": Unit}
DIALECT = "https://json-schema.org/draft/2020-12/schema"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=MODELS)


def main(args: argparse.Namespace) -> None:
    print(json.dumps({"$schema": DIALECT} | MODELS[args.kind].model_json_schema(), indent=2))
