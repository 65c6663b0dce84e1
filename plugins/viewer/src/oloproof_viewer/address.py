"""Where the viewer listens, and the names that it answers to."""

import ipaddress
import re
import socket

from oloproof import ConfigError

DEFAULT_PORT = 8377
"""It is fixed, so that a labeller's link still works after a restart."""

_AUTHORITY = r"(?P<name>[a-z0-9._-]+|\[[0-9a-f:.]+\])(:\d{1,5})?"


def listen(host: str, port: int) -> socket.socket:
    """A listening socket, or a ConfigError that says why there can be none."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # The second is for a name that cannot be encoded.
        raise ConfigError(
            f"cannot listen on {host}, port {port}: {error}. If a viewer is running already, use "
            "that one. Otherwise give another --port or --host."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Address:
    """The address of a listening viewer.

    Attributes:
        origin: What links begin with, such as "http://127.0.0.1:8377".
        is_loopback: Whether only this machine can connect.
    """

    def __init__(self, host: str, listener: socket.socket, url: str | None) -> None:
        bound, port = listener.getsockname()[:2]
        self.is_loopback = ipaddress.ip_address(bound).is_loopback
        name = socket.gethostname() if ipaddress.ip_address(bound).is_unspecified else host
        name = f"[{name}]" if ":" in name else name.lower()
        self.origin = f"http://{name}:{port}"
        self._names = {"localhost", name}
        if url is None:
            return
        self.origin = url.lower().removesuffix("/")
        parts = re.fullmatch(f"https?://{_AUTHORITY}", self.origin)
        if parts is None:
            raise ConfigError(f'--url "{url}" should be like https://labels.example, with no path.')
        self._names.add(parts["name"])

    def answers_to(self, host_header: str) -> bool:
        """Whether a request is meant for us. Another site can point its own name at our port."""
        parts = re.fullmatch(_AUTHORITY, host_header.lower())
        if parts is None:
            return False
        if parts["name"] in self._names:
            return True
        try:
            numeric = ipaddress.ip_address(parts["name"].strip("[]"))
        except ValueError:
            return False
        return numeric.is_loopback or not self.is_loopback
