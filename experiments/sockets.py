"""zmq sockets that only their owner can reach: ipc in a private folder, or TCP with CURVE and checked keys."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec
import zmq

from ..engines.files import whole_file

_FOLDER_PREFIX = "sapwood-"
_LONGEST_TEMPORARY_FOLDER = 70
"""An ipc path holds 103 bytes on macOS and 107 on Linux, and ours adds 24 to the temporary folder's."""


class Address(msgspec.Struct, frozen=True):
    """All that a client needs. With keys in it, it is a secret."""

    endpoint: str
    server_key: str = ""
    client_keys: tuple[str, str] | None = None
    """The public and secret key that the server admits."""


class _OneKey:
    def __init__(self, key: bytes) -> None:
        self._key = key

    def callback(self, _domain: str, key: bytes) -> bool:
        return key == self._key


class Listener:
    """A bound ROUTER socket. `host` asks for TCP on that interface, for clients on other machines."""

    def __init__(self, host: str | None = None, *, most_bytes: int = 1 << 20, backlog: int = 1000) -> None:
        self._context = zmq.Context()
        self._folder: str | None = None
        self._authenticator = None
        self.socket = self._context.socket(zmq.ROUTER)
        self.socket.maxmsgsize = most_bytes
        self.socket.hwm = backlog
        if (
            host is None
            and zmq.has("ipc")
            and len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMPORARY_FOLDER
        ):
            self._folder = tempfile.mkdtemp(prefix=_FOLDER_PREFIX)
            self.address = Address(f"ipc://{self._folder}/socket")
            self.socket.bind(self.address.endpoint)
        else:
            self.address = self._bind_curve(host or "127.0.0.1")

    def _bind_curve(self, host: str) -> Address:
        from zmq.auth.thread import ThreadAuthenticator

        server_public, server_secret = zmq.curve_keypair()
        client_public, client_secret = zmq.curve_keypair()
        # Without an authenticator, CURVE admits anyone who knows the server's public key.
        self._authenticator = ThreadAuthenticator(self._context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback("sapwood", _OneKey(client_public))
        self.socket.zap_domain = b"sapwood"
        self.socket.setsockopt(zmq.ZAP_ENFORCE_DOMAIN, 1)
        self.socket.curve_secretkey = server_secret
        self.socket.curve_server = True
        port = self.socket.bind_to_random_port(f"tcp://{host}")
        return Address(
            f"tcp://{host}:{port}", server_public.decode(), (client_public.decode(), client_secret.decode())
        )

    def close(self, linger_ms: int = 100) -> None:
        self.socket.close(linger_ms)
        if self._authenticator:
            self._authenticator.stop()
        self._context.term()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)


def connect(address: Address, *, backlog: int = 1000) -> zmq.Socket:
    """A DEALER socket connected to a `Listener`."""
    socket = zmq.Context.instance().socket(zmq.DEALER)
    socket.linger = 0
    socket.hwm = backlog
    if address.client_keys:
        socket.curve_serverkey = address.server_key.encode()
        socket.curve_publickey, socket.curve_secretkey = (key.encode() for key in address.client_keys)
    socket.connect(address.endpoint)
    return socket


def publish_address(folder: Path, address: Address) -> None:
    with whole_file(folder / "address.json", sync=False) as draft:
        draft.touch(0o600)
        draft.write_bytes(msgspec.json.encode(address))


def read_address(folder: Path) -> Address | None:
    try:
        return msgspec.json.decode((folder / "address.json").read_bytes(), type=Address)
    except (OSError, msgspec.DecodeError):
        return None


def forget_address(folder: Path) -> None:
    """Withdraw a run's address, and remove the socket if a killed owner left it behind."""
    if address := read_address(folder):
        path = Path(address.endpoint.removeprefix("ipc://"))
        if path.parent.name.startswith(_FOLDER_PREFIX) and path.is_socket():
            with suppress(OSError):
                path.unlink()
                path.parent.rmdir()
    (folder / "address.json").unlink(missing_ok=True)
