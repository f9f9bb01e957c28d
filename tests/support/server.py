"""`hearth serve` on a free port, and a plain HTTP client for it."""

import http.client
import json
import tempfile
from dataclasses import dataclass


def user(text):
    return {"role": "user", "content": text}


def events_of(lines):
    """The JSON values of a stream's lines, whether they are server-sent events or one value a line."""
    for line in lines:
        data = line.decode().removeprefix("data: ")
        if data.startswith("{"):
            yield json.loads(data)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def events(self):
        return list(events_of(self.body.splitlines()))


class Server:
    """Use it in a `with`. `hearth` is the fixture of that name; the arguments are those of the command."""

    def __init__(self, hearth, *arguments, env=None):
        self.hearth, self.arguments, self.env = hearth, arguments, env
        self.port = 0

    def __enter__(self):
        self.log = tempfile.TemporaryFile("w+")
        command = ("serve", "--port", self.port, "--threads", 1, *self.arguments)
        self.process = self.hearth.start(*command, env=self.env, stderr=self.log)
        announced = self.process.stdout.readline()
        assert announced, self.finish()
        self.port = int(announced.rsplit(":", 1)[1])
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *_):
        self.process.terminate()
        said = self.finish()
        assert self.process.returncode == 0 and "Sanitizer" not in said, said

    def finish(self):
        self.process.communicate()
        with self.log:
            self.log.seek(0)
            return self.log.read()

    def restart(self):
        """On the same port."""
        self.__exit__()
        self.__enter__()

    def send(self, path, body=None, headers=None, method=None):
        """Returns the connection without reading the answer."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        return connection

    def request(self, *arguments, **options):
        connection = self.send(*arguments, **options)
        response = connection.getresponse()
        reply = Reply(response.status, response.headers, response.read())
        connection.close()
        return reply

    def succeed(self, path, body=None):
        reply = self.request(path, body)
        assert reply.status == 200, reply.body
        return reply

    def chat(self, messages, **fields):
        """The whole chat completion."""
        return self.succeed("/v1/chat/completions", {"messages": messages, "max_tokens": 8, **fields}).json

    def metrics(self):
        lines = self.succeed("/metrics").body.decode().splitlines()
        return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")}
