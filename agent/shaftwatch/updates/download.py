"""Fetches a signed file from any static HTTPS server.

A file is known by its header, whose signature is unique. So polling reads a hundred bytes, and resuming needs neither
an ETag nor a date. No redirect is followed: the gateway contacts only the address in its configuration.
"""

import http.client
import ssl
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

from shaftwatch.errors import InputError, ShaftwatchError
from shaftwatch.updates.signed import HEADER_BYTES

TIMEOUT_S = 30.0
PAUSES_S = (1.0, 2.0, 4.0)  # after each attempt in a row that brings nothing new


class LinkError(ShaftwatchError):
    """The server did not deliver. This says nothing about the model."""


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise InputError(f"{ca_file}: {error.strerror}. Give updates.ca_file a PEM certificate.") from error


class Source:
    def __init__(self, url: str, machine: str, tls: ssl.SSLContext) -> None:
        self._url, self._tls = urlsplit(url.replace("{machine}", quote(machine, safe=""))), tls
        self.name = f"https://{self._url.netloc}{self._url.path}"  # the query may hold a token

    def header(self) -> bytes:
        with self._get(f"0-{HEADER_BYTES - 1}") as response:
            start = response.read(HEADER_BYTES)
            if len(start) < HEADER_BYTES and response.length:
                raise ConnectionError("the reply was cut short")
            return start

    def fetch(self, header: bytes, size: int, path: Path) -> bool:
        """Complete `path`, keeping what it holds of the file that starts with `header`. False if that was all of it."""
        if not (path.exists() and path.read_bytes().startswith(header)):
            path.write_bytes(header)
        pauses, needed = iter(PAUSES_S), path.stat().st_size < size
        while (held := path.stat().st_size) < size:
            try:
                self._append(path, held, size)
            except LinkError:
                if path.stat().st_size > held:
                    pauses = iter(PAUSES_S)
                elif (pause_s := next(pauses, None)) is None:
                    raise
                else:
                    time.sleep(pause_s)
        return needed

    def _append(self, path: Path, held: int, size: int) -> None:
        with self._get(f"{held}-") as response, path.open("ab", buffering=0) as file:
            position = held if response.status == http.HTTPStatus.PARTIAL_CONTENT else 0  # it may ignore the range
            while position < size:
                chunk = response.read1(min(size - position, 1 << 16))
                if not chunk:
                    raise ConnectionError(f"the download ended after {position:,} of {size:,} bytes")
                file.write(chunk[max(held - position, 0) :])
                position += len(chunk)

    @contextmanager
    def _get(self, byte_range: str) -> Iterator[http.client.HTTPResponse]:
        target = self._url._replace(scheme="", netloc="", fragment="").geturl()
        try:
            with closing(http.client.HTTPSConnection(self._url.netloc, timeout=TIMEOUT_S, context=self._tls)) as link:
                link.request("GET", target, headers={"Range": f"bytes={byte_range}", "Cache-Control": "no-cache"})
                with link.getresponse() as response:
                    if response.status not in (http.HTTPStatus.OK, http.HTTPStatus.PARTIAL_CONTENT):
                        raise LinkError(f"{self.name} answered {response.status}. {_advice(response.status)}")
                    yield response
        except ssl.SSLCertVerificationError as error:
            raise LinkError(
                f"{self.name} has a certificate that is not trusted: {error.verify_message}. "
                "Check updates.ca_file and the gateway's clock."
            ) from error
        except http.client.HTTPException as error:
            raise LinkError(f"{self.name} sent a broken reply ({type(error).__name__}). Check the link.") from error
        except (OSError, UnicodeError) as error:
            raise LinkError(f"{self.name} could not be fetched: {error}. Check the link and updates.url.") from error


def _advice(status: int) -> str:
    if 300 <= status < 400:
        return "Redirects are not followed, so put the final address in updates.url."
    return "Check that the whole file is published there."
