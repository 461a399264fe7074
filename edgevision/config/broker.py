"""How to reach the broker: the `broker` section of unit.yaml, and the server commands' options."""

import ipaddress
import os
import ssl
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from edgevision.config.fields import Invalid, Section
from edgevision.errors import UserError


def beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", ""), os.path.expanduser(path)).absolute()


def _existing(path: Path) -> Path:
    try:
        path.open("rb").close()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    return path


def one_or_more(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def split_node(node: str) -> tuple[str, int | None]:
    """The host and port of `host`, `host:port`, `::1` or `[::1]:port`."""
    if "/" in node or "@" in node:  # not quoted, since it may hold a password
        raise ValueError("should be a host or host:port, without mqtt:// or a user name")
    try:
        parts = urlsplit(f"//[{node}]" if node.count(":") > 1 and "[" not in node else f"//{node}")
        if parts.hostname and parts.port != 0 and not set(node) & set(" ,;?#"):
            parts.hostname.encode("idna")
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError(f"{node!r} should be a host or host:port; list several as [one, two]")


def _node(node: str) -> str:
    split_node(node)
    return node


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


FilePath = Annotated[Path, AfterValidator(beside_the_file)]
ExistingFile = Annotated[FilePath, AfterValidator(_existing)]
Nodes = Annotated[
    list[Annotated[str, AfterValidator(_node)]],
    Field(min_length=1, max_length=32),
    BeforeValidator(one_or_more, json_schema_input_type=str | list[str]),
]
Protocol = Annotated[
    Literal["5", "3.1.1"],
    BeforeValidator(
        lambda value: str(value).removesuffix(".0"), json_schema_input_type=Literal[5, "5", "3.1.1"]
    ),
]


class Broker(Section):
    """The MQTT broker, and how to log in to it."""

    host: Nodes
    """A host or host:port, or a list of a cluster's nodes."""
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """For hosts that name no port. 8883 with TLS, 1883 without."""
    protocol: Protocol = "5"
    """The MQTT version. Only 5 tells the unit when the broker refuses a message."""
    tls: bool | None = None
    """On, unless every host is loopback and no certificate is given."""
    ca_file: ExistingFile | None = None
    """The certificate that signed the broker's. Without it, the system's are trusted."""
    username: str | None = None
    password_file: ExistingFile | None = None
    """A file that holds the password and nothing else."""
    cert_file: ExistingFile | None = None
    """A client certificate, in PEM form."""
    key_file: ExistingFile | None = None
    """The client certificate's key, without a passphrase."""

    @property
    def uses_tls(self) -> bool:
        if self.tls is not None:
            return self.tls
        local = all(is_loopback(split_node(node)[0]) for node in self.host)
        return not local or bool(self.ca_file or self.cert_file)

    @property
    def nodes(self) -> list[tuple[str, int]]:
        usual_port = self.port or (8883 if self.uses_tls else 1883)
        return [(host, port or usual_port) for host, port in map(split_node, self.host)]

    def password(self) -> str | None:
        if self.password_file is None:
            return None
        try:
            return self.password_file.read_text("utf-8-sig").strip("\r\n")
        except UnicodeError:
            raise UserError(f"{self.password_file} is not UTF-8 text") from None

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.uses_tls:
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except ssl.SSLError:
            raise UserError(f"{self.ca_file} holds no PEM certificate") from None
        try:
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except ssl.SSLError:
            raise UserError(
                f"{self.cert_file} and its key should be a matching PEM pair with no passphrase"
            ) from None
        return context

    @model_validator(mode="after")
    def _is_consistent(self) -> "Broker":
        if self.password_file and not self.username:
            raise Invalid("a password needs a username", "password_file")
        if self.key_file and not self.cert_file:
            raise Invalid("a key needs its certificate, cert_file", "key_file")
        if self.tls is False and (self.ca_file or self.cert_file):
            raise Invalid("certificates are given, but TLS is off", "tls")
        return self
