"""The web process's peak memory after uploads of growing size. Linux only.

python -m benchmarks.large_upload [--s3]
"""

import json
import re
import sys
import tempfile
import time
from contextlib import closing, nullcontext
from http.client import HTTPConnection
from itertools import chain, repeat
from pathlib import Path
from urllib.parse import urlsplit

from tests.support import s3
from tests.support.server import Server

MEGABYTES = (1, 200, 2000)
START = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="large"\r\n\r\n'
END = b"\r\n--edge--\r\n"


def send(server: Server, megabytes: int) -> int:
    headers = {
        "Authorization": f"Bearer {server.token}",
        "Content-Type": "multipart/form-data; boundary=edge",
        "Content-Length": str(len(START) + megabytes * 2**20 + len(END)),
    }
    body = chain([START], repeat(bytes(2**20), megabytes), [END])
    with closing(HTTPConnection(urlsplit(server.url).netloc)) as connection:
        connection.request("POST", "/api/v1/uploads/", body, headers)
        return json.load(connection.getresponse())["size"]


def peak_megabytes(server: Server) -> float:
    web = [pid for pid, command in server.processes().items() if "gunicorn" in command]
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in web]
    return max(int(re.search(r"VmHWM:\s*(\d+)", status)[1]) for status in statuses) / 1024


def main() -> None:
    store = s3.running() if "--s3" in sys.argv else nullcontext()
    with tempfile.TemporaryDirectory() as folder, store as bucket:
        server = Server(Path(folder, "home"), bucket.environment() if bucket else {})
        try:
            server.start()
            server.token = server.add_token()
            for megabytes in MEGABYTES:
                start = time.perf_counter()
                assert send(server, megabytes) == megabytes * 2**20
                seconds = time.perf_counter() - start
                print(f"{megabytes} MB in {seconds:.1f} s: peak {peak_megabytes(server):.0f} MB")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
