"""Stands between the workers and the test's Redis, to lose the reply to a write that Redis has applied."""

import socket
import threading
from contextlib import suppress


class RedisProxy:
    def __init__(self, redis_port):
        self._redis_port = redis_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.armed = False
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._redis_port)) as redis:
            doomed = threading.Event()
            threading.Thread(target=self._relay_replies, args=[redis, client, doomed], daemon=True).start()
            while request := client.recv(1 << 20):
                if self.armed and request.endswith(b"EXEC\r\n"):
                    self.armed = False
                    doomed.set()
                redis.sendall(request)
            redis.shutdown(socket.SHUT_RDWR)

    def _relay_replies(self, redis, client, doomed):
        with suppress(OSError):
            while (reply := redis.recv(1 << 20)) and not doomed.is_set():
                client.sendall(reply)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)
