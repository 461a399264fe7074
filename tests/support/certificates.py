"""A private CA, and certificates signed by it."""

import subprocess


def certificate(folder, name, signer=None):
    """Writes NAME.pem and NAME.key, and returns the first. Without a signer it is a CA."""
    pem, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = ["openssl", "req", "-x509", "-nodes", "-days", "2"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-subj", f"/CN={name}", "-keyout", key, "-out", pem]
    if signer:
        command += ["-CA", signer, "-CAkey", signer.with_suffix(".key")]
        extensions = ["basicConstraints=CA:FALSE", f"subjectAltName=DNS:{name}"]
    else:
        extensions = ["keyUsage=critical,keyCertSign"]
    for extension in extensions:
        command += ["-addext", extension]
    subprocess.run(command, check=True, capture_output=True)
    return pem
