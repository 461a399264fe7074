"""network.yaml: a unit's Wi-Fi and time servers, and the system files that put them into effect."""

import re
import unicodedata
import uuid
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from edgevision.config.broker import one_or_more
from edgevision.config.fields import Invalid, Section


def _matching(pattern: str, cause: str) -> AfterValidator:
    """The cause does not quote the value, which may be a password."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(cause)
        return text

    return AfterValidator(check)


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


Line = Annotated[str, _matching(r"[^\x00-\x1f\x7f]+", "should be one line of text")]
Host = Annotated[str, _matching(r"[A-Za-z0-9_.:-]+", "should be a host; list several as [a, b]")]
Country = Annotated[
    str,
    AfterValidator(str.upper),
    _matching(r"(?!UK)[A-Z]{2}", "should be a two-letter ISO code, such as GB, US or DE"),
]


class Wifi(Section):
    ssid: Annotated[Line, AfterValidator(lambda name: unicodedata.normalize("NFC", name))]
    password: Line | None = Field(default=None, repr=False)
    open: bool = False
    """Says that the network has no password, so that a forgotten one is not taken for that."""
    hidden: bool = False
    username: Line | None = None
    """For WPA-Enterprise, with PEAP and MSCHAPv2."""
    server_domain: Host | None = None
    """The name on the RADIUS server's certificate."""
    ca_certificate: str | None = None
    """The PEM text of the certificate that signed it, unless a public authority did."""

    @model_validator(mode="after")
    def _can_connect(self) -> "Wifi":
        if len(self.ssid.encode()) > 32:
            raise Invalid("is longer than a network's name can be", "ssid")
        if self.open == bool(self.password):
            raise Invalid("give a password (in quotes, if it has a #) or else `open: true`")
        if bool(self.username) != bool(self.server_domain):
            raise Invalid("username and server_domain go together, so that the server is verified")
        if self.ca_certificate and "-----BEGIN CERTIFICATE-----" not in self.ca_certificate:
            raise Invalid("should be the certificate's PEM text", "ca_certificate")
        if self.password and not self.username:
            key = re.fullmatch(r"[0-9A-Fa-f]{64}", self.password)
            if not key and not 8 <= len(self.password.encode()) <= 63:
                raise Invalid("should have 8 to 63 characters", "password")
        return self


class Network(Section):
    wifi: Annotated[tuple[Wifi, ...], Field(max_length=16), BeforeValidator(_as_list)] = ()
    country: Country | None = None
    ntp: Annotated[tuple[Host, ...], Field(max_length=16), BeforeValidator(one_or_more)] = ()

    @model_validator(mode="after")
    def _has_country(self) -> "Network":
        if self.wifi and not self.country:
            raise Invalid("needs `country`, such as GB, which sets the lawful channels", "wifi")
        return self


def keyfile(wifi: Wifi, name: str, ca_path: str | None) -> str:
    """A NetworkManager profile, as in nm-settings-keyfile(5)."""
    sections: dict[str, dict[str, Any]] = {
        "connection": {
            "id": name,
            "uuid": uuid.uuid5(uuid.NAMESPACE_OID, name),
            "type": "wifi",
            "autoconnect-retries": 0,  # for ever
            "auth-retries": 0,
        },
        "wifi": {
            "ssid": "".join(f"{byte};" for byte in wifi.ssid.encode()),
            "hidden": str(wifi.hidden).lower(),
            "powersave": 2,  # off: it drops idle links
        },
    }
    if wifi.username:
        trust = {"ca-cert": ca_path} if ca_path else {"system-ca-certs": "true"}
        sections["wifi-security"] = {"key-mgmt": "wpa-eap"}
        sections["802-1x"] = trust | {
            "eap": "peap;",
            "phase2-auth": "mschapv2",
            "identity": wifi.username,
            "password": wifi.password,
            "domain-suffix-match": wifi.server_domain,
        }
    elif wifi.password:
        sections["wifi-security"] = {"key-mgmt": "wpa-psk", "psk": wifi.password}
    lines = []
    for section, settings in sections.items():
        lines += [f"[{section}]", *(f"{key}={_escape(value)}" for key, value in settings.items())]
    return "\n".join(lines) + "\n"


def _escape(value: object) -> str:
    return str(value).replace("\\", "\\\\").replace(" ", "\\s")


def timesyncd_settings(network: Network) -> str:
    return f"[Time]\nNTP={' '.join(network.ntp)}\n"
