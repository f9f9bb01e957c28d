"""A model hub on this machine, with the faults that real ones have."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

COMMIT = "c0ffee" + "0" * 34
LARGE_FROM = 100_000


def tree_entry(path, content):
    entry = {"type": "file", "path": path, "size": len(content)}
    if len(content) >= LARGE_FROM:
        return {**entry, "oid": "0" * 40, "lfs": {"oid": hashlib.sha256(content).hexdigest()}}
    return {**entry, "oid": hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, code, body=b"", **headers):
        self.send_response(code)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        hub, address = self.server, urlsplit(self.path)
        hub.requests.append((self.path, self.headers))
        owner, name, action, rest = unquote(address.path).removeprefix("/api/models").split("/", 4)[1:]
        files = hub.repositories.get(f"{owner}/{name}")
        if files is None or (hub.token and self.headers["Authorization"] != f"Bearer {hub.token}"):
            self.answer(401)
        elif action == "revision":
            description = {"sha": hub.commit if rest == "main" else rest, "cardData": {"license": "mit"}}
            self.answer(200, json.dumps(description).encode())
        elif action == "tree":
            self.send_tree(files, address.path, int(parse_qs(address.query).get("cursor", ["0"])[0]))
        elif hub.storage:
            self.answer(302, Location=hub.storage.address + self.path)
        else:
            self.send_file(files[rest.split("/", 1)[1]])

    def send_tree(self, files, path, start):
        hub, end = self.server, start + 3
        page = [{**tree_entry(*file), **hub.listed} for file in list(files.items())[start:end]]
        link = {"Link": f'<{hub.next_host or hub.address}{path}?cursor={end}>; rel="next"'} if end < len(files) else {}
        self.answer(200, json.dumps(page).encode(), **link)

    def send_file(self, content):
        hub = self.server
        fault = hub.faults.pop(0) if hub.faults else None
        if isinstance(fault, int):
            self.answer(fault, b"an error page")
            return
        start = int(self.headers["Range"][6:-1]) if self.headers["Range"] and fault != "ignore range" else 0
        body = content[start:]
        if fault == "damage":
            body = body[:-1] + bytes([body[-1] ^ 1])
        elif fault == "too long":
            body += b"more"
        headers = {"Content_Length": len(body)}
        if start:
            headers["Content_Range"] = f"bytes {start}-{len(content) - 1}/{len(content)}"
        self.answer(
            206 if start else 200, body[: len(body) * 6 // 10] if fault in ("break", "stall") else body, **headers
        )
        if fault == "stall":
            hub.released.wait()


class Hub(ThreadingHTTPServer):
    def __init__(self, repositories):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.repositories = repositories  # {"owner/name": {path: content}}
        self.commit = COMMIT
        self.requests = []
        self.faults = []  # one for each download in turn: an HTTP status, or a word that send_file knows
        self.listed = {}  # overrides in each tree entry
        self.token = self.storage = self.next_host = None
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def __exit__(self, *arguments):
        self.released.set()
        self.shutdown()
        self.server_close()

    def ranges(self):
        """The Range header of each download so far."""
        return [headers["Range"] for path, headers in self.requests if "/resolve/" in path]
