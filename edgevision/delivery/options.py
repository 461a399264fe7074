"""The --broker options that every server command takes."""

import argparse
import contextlib
import os
from urllib.parse import unquote

from pydantic import Field, TypeAdapter, ValidationError

from edgevision.config.broker import Broker
from edgevision.config.fields import TopicName
from edgevision.errors import UserError

FILES = ("password_file", "ca_file", "cert_file", "key_file")


class ServerBroker(Broker):
    """On a server the password may also come from the environment or the URL."""

    secret: str | None = Field(default=None, repr=False)

    def password(self) -> str | None:
        return super().password() or self.secret


def unit_id(text: str) -> str:
    """An argparse type."""
    try:
        return TypeAdapter(TopicName).validate_python(text)
    except ValidationError as error:
        raise argparse.ArgumentTypeError(_cause(error)) from None


def positive(text: str) -> float:
    """An argparse type."""
    with contextlib.suppress(ValueError):
        if 0 < (value := float(text)) <= 100_000:
            return value
    raise argparse.ArgumentTypeError(f"should be a number above 0 and up to 100000, not {text!r}")


def add_timeout(parser: argparse.ArgumentParser, default: float) -> None:
    about = f"how long to wait for the unit (default: {default:g})"
    parser.add_argument("--timeout", type=positive, default=default, metavar="SECONDS", help=about)


def add_broker_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "broker",
        "Each can be set in the environment instead: EDGEVISION_BROKER, EDGEVISION_CA_FILE and so "
        "on, and EDGEVISION_PASSWORD.",
    )
    group.add_argument(
        "--broker",
        action="append",
        metavar="URL",
        help="mqtt[s]://host[:port]; repeat it, or use commas, for a cluster's nodes "
        "(default: mqtt://localhost)",
    )
    for name, metavar, about in (
        ("username", "NAME", "the account on the broker"),
        ("password_file", "FILE", "holds the account's password"),
        ("ca_file", "FILE", "the certificate that signed the broker's"),
        ("cert_file", "FILE", "a client certificate"),
        ("key_file", "FILE", "its key"),
        ("protocol", "VERSION", "5 (the default) or 3.1.1"),
    ):
        default = os.environ.get(f"EDGEVISION_{name.upper()}") or None
        group.add_argument(
            f"--{name.replace('_', '-')}", metavar=metavar, default=default, help=about
        )


def broker_urls(args: argparse.Namespace) -> list[str]:
    """The URLs that the user gave, if any."""
    given = ",".join(args.broker or [os.environ.get("EDGEVISION_BROKER", "")])
    return [url.strip() for url in given.split(",") if url.strip()]


def broker_from(args: argparse.Namespace) -> Broker:
    hosts, schemes = [], set()
    username, secret = args.username, os.environ.get("EDGEVISION_PASSWORD")
    for url in broker_urls(args) or ["mqtt://localhost"]:
        scheme, _, rest = url.rpartition("://")
        account, _, host = rest.rstrip("/").rpartition("@")
        name, _, password = account.partition(":")
        username, secret = unquote(name) or username, unquote(password) or secret
        schemes |= {scheme.lower()} - {""}
        hosts.append(host)
    if len(schemes) > 1 or schemes - {"mqtt", "mqtts"}:
        raise UserError("--broker should start with mqtt:// or mqtts://, the same for every node")
    try:
        return ServerBroker(
            host=hosts,
            tls="mqtts" in schemes if schemes else None,
            protocol=args.protocol or "5",
            username=username,
            secret=secret,
            **{name: getattr(args, name) for name in FILES},
        )
    except ValidationError as error:
        where = error.errors()[0]["loc"]
        option = str(where[0]).replace("_", "-") if where and where[0] != "host" else "broker"
        raise UserError(f"--{option}: {_cause(error)}") from None


def _cause(error: ValidationError) -> str:
    return error.errors()[0]["msg"].removeprefix("Value error, ").removeprefix("Input ")
