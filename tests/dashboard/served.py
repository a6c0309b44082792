"""Serves the dashboard from this process, on a test harness: by itself, or mounted in an app behind a proxy."""

import asyncio
import contextlib
import http.client
import http.server
import threading
from types import SimpleNamespace

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from actorq.dashboard import Dashboard
from actorq.dashboard.server import listen
from devkit.ports import LOOPBACK

PROXY_PREFIX, MOUNT = "/ops", "/admin/jobs"


class ConcurrentTransport:
    """A harness's transport does all its work at once. The dashboard needs one that can work in the background."""

    def __init__(self, transport):
        self._transport = transport

    def __getattr__(self, name):
        return getattr(self._transport, name)

    def start(self, work):
        task = asyncio.ensure_future(work)
        return SimpleNamespace(wait=lambda: task, cancel=task.cancel)

    async def ask(self, *arguments, **options):
        await asyncio.sleep(0)
        return await self._transport.ask(*arguments, **options)

    async def sleep(self, seconds):
        await asyncio.sleep(seconds)


class Proxy(http.server.BaseHTTPRequestHandler):
    """Takes its prefix off the path, replaces the host, and names the operator, as a login proxy would."""

    def forward(self):
        if not self.path.startswith(PROXY_PREFIX):
            return self.send_error(404)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        headers |= {"X-Forwarded-For": self.client_address[0], "X-User": "ada"}
        with contextlib.closing(http.client.HTTPConnection(LOOPBACK, self.server.upstream)) as upstream:
            upstream.request(self.command, self.path.removeprefix(PROXY_PREFIX), body, headers)
            response = upstream.getresponse()
            self.send_response_only(response.status)
            for name, value in response.getheaders():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(response.read())

    do_GET = do_POST = forward


@contextlib.contextmanager
def served(transport, *, proxied=False):
    """Gives the dashboard's address, with no slash at its end."""
    dashboard = Dashboard(namespace="shop", login=(lambda request: request.headers.get("x-user")) if proxied else None)
    app = Starlette(routes=[Mount(MOUNT, dashboard)]) if proxied else dashboard
    config = uvicorn.Config(app, log_config=None, ws="none", root_path=PROXY_PREFIX if proxied else "")
    with contextlib.ExitStack() as stack:
        stack.enter_context(dashboard._client.using(ConcurrentTransport(transport)))
        listener, server = stack.enter_context(listen(LOOPBACK, 0)), uvicorn.Server(config)
        port = listener.getsockname()[1]
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        if proxied:
            proxy = stack.enter_context(http.server.ThreadingHTTPServer((LOOPBACK, 0), Proxy))
            proxy.upstream, port = port, proxy.server_port
            threading.Thread(target=proxy.serve_forever, args=[0.05]).start()
            stack.callback(proxy.shutdown)
        yield f"http://{LOOPBACK}:{port}{PROXY_PREFIX + MOUNT if proxied else ''}"
