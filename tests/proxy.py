"""A link between one client and a server on this machine, which can delay, cut or go silent.

A socket is closed only when no other thread uses it, because closing it sooner can crash Wine.
"""

import socket
import time
from contextlib import suppress
from threading import Lock, Thread


class Proxy:
    def __init__(self, server_port, delay=0.0):
        self.server_port, self._delay = server_port, delay
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets, self._silent = [], set()
        self._is_open, self._ending = True, Lock()
        self._accepting = Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def cut(self):
        """End the connections, so that both ends notice at once."""
        sockets, self._sockets = self._sockets, []
        with self._ending:
            _shut(sockets)

    def go_silent(self):
        """Pass nothing more on, and tell neither end, as when a laptop loses its Wi-Fi."""
        self._silent.update(self._sockets)

    def close(self):
        self._is_open = False
        self._accepting.join()
        self._listener.close()
        self.cut()

    def _accept(self):
        self._listener.settimeout(0.05)
        while self._is_open:
            with suppress(OSError):  # The timeout lets the loop notice `close`.
                self._link(self._listener.accept()[0])

    def _link(self, client):
        try:
            server = socket.create_connection(("127.0.0.1", self.server_port))
        except OSError:
            client.close()
            return
        self._sockets += [client, server]
        Thread(target=self._pass_both_ways, args=(client, server), daemon=True).start()

    def _pass_both_ways(self, client, server):
        answers = Thread(target=self._pass_on, args=(server, client), daemon=True)
        answers.start()
        self._pass_on(client, server)
        answers.join()
        with self._ending:
            client.close()
            server.close()

    def _pass_on(self, source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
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
