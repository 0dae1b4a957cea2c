"""A link between one client and a server on this machine, which can delay, cut or go silent."""

import socket
import time
from contextlib import suppress
from threading import Thread


class Proxy:
    def __init__(self, server_port, delay=0.0):
        self.server_port, self._delay = server_port, delay
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets, self._silent = [], set()
        Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """End the connections, so that both ends notice at once."""
        sockets, self._sockets = self._sockets, []
        _shut(sockets)

    def go_silent(self):
        """Pass nothing more on, and tell neither end, as when a laptop loses its Wi-Fi."""
        self._silent.update(self._sockets)

    def close(self):
        _shut([self._listener])
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                try:
                    server = socket.create_connection(("127.0.0.1", self.server_port))
                except OSError:
                    client.close()
                    continue
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    Thread(target=self._pass_on, args=ends, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(2**16):
                time.sleep(self._delay)
                if source not in self._silent:
                    target.sendall(data)
        if source not in self._silent:
            _shut([source, target])


def _shut(sockets):
    for one in sockets:
        with suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)
        one.close()
