"""Requests to a server on loopback, with any headers."""

from contextlib import closing
from http.client import HTTPConnection

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def answer(port, method, path, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def handshake(port, path, **headers):
    return answer(port, "GET", path, **UPGRADE, **headers)[0]
