"""A small web server for one page and the state that it polls."""

import ipaddress
import socketserver
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

from pose_forecast_node.errors import InputError

DEFAULT_PORT = 8080
Routes = Mapping[str, tuple[str, Callable[[], bytes]]]
"""A content type and the content, by path."""


class PageServer(socketserver.ThreadingTCPServer):
    """Serves from a thread of its own. With no `port`, it takes the default or any that is free."""

    allow_reuse_address = daemon_threads = True

    def __init__(self, routes: Routes, host: str, port: int | None) -> None:
        if not 0 <= (port or 0) <= 65535:
            raise InputError(f"--port must be from 0 to 65535, not {port}.")
        for choice in (DEFAULT_PORT, 0) if port is None else (port,):
            try:
                super().__init__((host, choice), _Handler)
                break
            except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
                problem = error
        else:
            raise InputError(
                f"Cannot serve on {host}:{choice}: {problem}. Choose another --port or --host."
            )
        address, port = self.socket.getsockname()
        self.routes, self.url = routes, f"http://{host}:{port}"
        # Another site could point a name of its own at this machine, and watch the people.
        local = ipaddress.ip_address(address).is_loopback
        self.hosts = {host.lower(), address, "localhost"} if local else None
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def handle_error(self, *_: Any) -> None:
        """A browser that goes away is no error."""

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    protocol_version, disable_nagle_algorithm, timeout = "HTTP/1.1", True, 10

    def do_GET(self) -> None:
        hosts, route = self.server.hosts, self.server.routes.get(urlsplit(self.path).path)
        if hosts and urlsplit(f"//{self.headers['Host']}").hostname not in hosts:
            return self.send_error(403, f"Open {self.server.url}")
        if route is None:
            return self.send_error(404)
        content = route[1]()
        self.send_response(200)
        self.send_header("Content-Type", route[0])
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(content)
        return None

    def log_message(self, *_: Any) -> None:
        """The page asks 25 times a second."""
