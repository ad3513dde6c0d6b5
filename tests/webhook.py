"""A webhook on loopback that keeps what it is sent.

It is slow to answer a notice about a run named "slow", and refuses one about a run named "refused".
"""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def listening():
    notices = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            notices.append(notice := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            time.sleep(3 * (notice.get("run") == "slow"))
            self.send_response(403 if notice.get("run") == "refused" else 200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", notices
        server.shutdown()
