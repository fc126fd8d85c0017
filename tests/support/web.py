"""A static HTTPS server on loopback, whose link a test can spoil."""

import datetime
import ipaddress
import ssl
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


class Handler(SimpleHTTPRequestHandler):
    """The standard library's server, which ignores ranges, and can be told to honour them."""

    def do_GET(self):
        server = self.server
        server.asked.append(self.headers["Range"])
        if not server.ranges:
            return super().do_GET()
        content = (server.folder / self.path[1:]).read_bytes()
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        part = content[int(first) : int(last) + 1 if last else None]
        if not part:
            return self.send_error(416)
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{int(first) + len(part) - 1}/{len(content)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        part = part[: min(server.bytes_a_reply, server.bytes_left)]
        server.bytes_left -= len(part)
        self.wfile.write(part)
        return None

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    ranges = False
    bytes_a_reply = bytes_left = 1 << 40  # with `ranges`, the link drops after so many

    def handle_error(self, *_):
        pass  # a client may hang up once it has the header


def write_certificate(path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=models"), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    path.write_bytes(certificate.public_bytes(pem))
    path.with_suffix(".key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


@contextmanager
def https_server(scratch):
    """Serves `server.folder`. `server.settings` are the keys for the `updates` section."""
    folder, certificate = scratch / "www", scratch / "server.pem"
    folder.mkdir()
    write_certificate(certificate)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    with Server(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.folder, server.asked = folder, []
        server.settings = {
            "url": f"https://127.0.0.1:{server.server_port}/{{machine}}.swm",
            "ca_file": str(certificate),
        }
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
