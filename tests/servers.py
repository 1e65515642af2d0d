"""Archives on loopback that can be told to fail."""

import email
import hashlib
import io
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

import numpy as np
from astropy.coordinates import SkyCoord, search_around_sky
from astropy.table import Table
from astropy.units import deg


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        owner = self.server.owner
        owner.requests.append((self.path, dict(self.headers), time.monotonic()))
        index = next((i for i, (pattern, _) in enumerate(owner.faults) if re.search(pattern, self.path)), None)
        self.fault = None if index is None else owner.faults.pop(index)[1]
        if isinstance(self.fault, int):
            self.reply(b"busy", self.fault, {"Retry-After": "1"})
        elif self.fault == "html":
            self.reply(b"<!DOCTYPE html><html><body>Please log in</body></html>")
        else:
            owner.answer(self)

    do_GET = do_POST = handle_any

    def reply(self, body, status=200, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if self.fault == "drop" else body)


class _Server:
    """`faults` lists (pattern of the path, fault); each is used once."""

    def __enter__(self):
        self.requests, self.faults = [], []
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.http.owner, self.http.handle_error = self, lambda *arguments: None
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.http.shutdown()
        self.http.server_close()


class FileServer(_Server):
    def __init__(self, folder):
        self.folder = folder

    def answer(self, request):
        path = self.folder / unquote(request.path).lstrip("/")
        if path.is_dir():
            links = "".join(f'<a href="{child.name}">x</a>' for child in path.iterdir())
            return request.reply(f'<html><a href="../">up</a>{links}</html>'.encode())
        if not path.exists():
            return request.reply(b"no", 404)
        data = path.read_bytes()
        headers = {"ETag": f'"{hashlib.md5(data).hexdigest()}"'}
        span = re.fullmatch(r"bytes=(\d*)-(\d*)", request.headers.get("Range", ""))
        if not span or request.headers.get("If-Range", headers["ETag"]) != headers["ETag"]:
            return request.reply(data, 200, headers)
        first = int(span[1]) if span[1] else max(len(data) - int(span[2]), 0)
        last = min(int(span[2]) if span[1] and span[2] else len(data), len(data) - 1)
        if first >= len(data):
            return request.reply(b"", 416)
        return request.reply(
            data[first : last + 1], 206, headers | {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
        )


class TapServer(_Server):
    """Answers the three queries that sgrdb makes, matching with astropy. Replies can be cut at `row_limit`."""

    def __init__(self, table):
        self.table, self.jobs, self.asked, self.row_limit, self.admits_it = table, [], [], None, True

    def answer(self, request):
        if request.path.endswith("/login"):
            accepted = dict(parse_qsl(request.body.decode())) == {"username": "me", "password": "s3cret"}
            return request.reply(b"", 200 if accepted else 401, {"Set-Cookie": "JSESSIONID=abc; Path=/"})
        if request.path.endswith("/async"):
            self.jobs.append(self._result(self._form(request)))
            return request.reply(b"", 303, {"Location": f"{self.url}/tap/async/{len(self.jobs) - 1}"})
        result = self.jobs[int(re.search(r"async/(\d+)", request.path)[1])]
        if request.command == "POST":
            return request.reply(b"", 303, {"Location": "/"})
        if request.path.endswith("/phase"):
            return request.reply(b"COMPLETED" if result else b"ERROR")
        return request.reply(result or b"<INFO>no such table</INFO>")

    def _form(self, request):
        kind = request.headers["Content-type"]
        if "multipart" not in kind:
            return dict(parse_qsl(request.body.decode()))
        parts = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + request.body).get_payload()
        return {part.get_param("name", header="Content-Disposition"): part.get_payload() for part in parts}

    def _result(self, form):
        adql, rows, cut = form["QUERY"], self.table[:1], False
        if "gaiadr4" in adql:
            return None
        if "tap_upload" in adql:
            targets = Table.read(io.BytesIO(form["targets"].encode()), format="votable")
            here = SkyCoord(np.array(targets["target_ra"]), np.array(targets["target_dec"]), unit=deg)
            there = SkyCoord(np.array(self.table["ra"]), np.array(self.table["dec"]), unit=deg)
            rows = self.table[search_around_sky(here, there, float(re.search(r"([\d.]+)\)\)", adql)[1]) * deg)[1]]
            if "COUNT" in adql:
                rows = Table({"n": [len(rows)]})
            else:
                self.asked.append(len(targets))
                cut = self.row_limit is not None and len(rows) > self.row_limit
                rows = rows[re.findall(r"g\.(\w+)", adql.partition(" FROM")[0])][: self.row_limit]
        buffer = io.BytesIO()
        rows.write(buffer, format="votable", tabledata_format="binary2")
        marker = b'<INFO name="QUERY_STATUS" value="OVERFLOW"/>' if cut and self.admits_it else b""
        return buffer.getvalue().replace(b"</TABLE>", b"</TABLE>" + marker)
