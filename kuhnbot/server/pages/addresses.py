"""The address at which a student's machine can reach this server."""

import re
import socket
from ipaddress import ip_address

import psutil

from kuhnbot.protocol.address import Address

# gRPC asks only DNS for a name. It may not find "teachers-laptop" or "laptop.local", as a browser
# does, so such names are not passed on.
_DNS_NAME = re.compile(r"([a-z0-9-]+\.)+(?!local$|localhost$)[a-z][a-z0-9-]*")
_EVERY_ADDRESS = ("0.0.0.0", "::")


def hosts_to_show(listening_on: str, visited: str = "") -> list[str]:
    """The hosts to try, the likeliest first. `visited` is the host that the browser asked for."""
    if listening_on not in _EVERY_ADDRESS:
        return [listening_on]
    if _works_from_elsewhere(visited):
        return [visited]
    return _addresses_of_this_machine() or ["127.0.0.1"]


def _works_from_elsewhere(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return bool(_DNS_NAME.fullmatch(host))
    return not (Address(host).is_loopback or address.is_unspecified or "%" in host)


def _addresses_of_this_machine() -> list[str]:
    is_up = {name: status.isup for name, status in psutil.net_if_stats().items()}
    addresses = [
        ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET and is_up.get(name)
    ]
    usable = [str(a) for a in addresses if not (a.is_loopback or a.is_link_local)]
    # Docker, WSL and VirtualBox each add a network of their own, in which this machine is number 1.
    return sorted(usable, key=lambda address: address.endswith(".1"))
