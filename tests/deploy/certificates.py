"""A private CA, and one certificate from it that serves loopback and is a client's too."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from tools import run

from servers import HOST


@dataclass
class Certificates:
    ca: Path
    certificate: Path
    key: Path


def issue(folder: Path) -> Certificates:
    ca, ca_key, certificate, key = (folder / name for name in ("ca.crt", "ca.key", "tls.crt", "tls.key"))
    request = ["openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    run(*request, "-subj", "/CN=authority", "-keyout", ca_key, "-out", ca)
    extensions = ["-addext", f"subjectAltName=IP:{HOST},DNS:localhost", "-addext", "basicConstraints=CA:FALSE"]
    run(
        *request, *extensions, "-subj", "/CN=loopback", "-CA", ca, "-CAkey", ca_key, "-keyout", key, "-out", certificate
    )
    return Certificates(ca, certificate, key)
