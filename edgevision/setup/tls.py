"""TLS for a page that listens beyond this machine."""

import hashlib
import logging
import ssl
import subprocess
import tempfile
from pathlib import Path

from edgevision.errors import UserError

log = logging.getLogger(__name__)

NEW_CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 "
    "-subj /CN=edgevision-setup -addext extendedKeyUsage=serverAuth -keyout key.pem -out cert.pem"
)


def tls_context(cert_file: Path, key_file: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert_file, key_file)
    except OSError as error:
        raise UserError(f"{cert_file}: cannot load this certificate and its key: {error}") from None
    return context


def one_off_tls_context() -> ssl.SSLContext:
    """With a self-signed certificate whose key is kept nowhere."""
    with tempfile.TemporaryDirectory() as name:
        try:
            subprocess.run(NEW_CERTIFICATE.split(), cwd=name, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            raise UserError("openssl could not make a certificate; give --cert and --key") from None
        certificate = Path(name, "cert.pem")
        digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate.read_text())).digest()
        log.info("the browser will warn; the certificate's SHA-256 is %s", digest.hex(":").upper())
        return tls_context(certificate, Path(name, "key.pem"))
