"""Serve the page until the marker stops it, and then renew marks/."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

from qlib.exams.marking_page.api import Marking
from qlib.exams.marking_page.server import Server
from qlib.exams.marks.store import WORK


def listen(marking: Marking, port: int | None = None) -> Server:
    """Without `port`: that of the last time if it is free, and otherwise any."""
    bookmark = marking.bookmark
    try:
        server = Server(bookmark.port if port is None else port, bookmark.secret, marking.api)
    except (OSError, OverflowError) as error:
        if port is not None:
            raise ValueError(f"Port {port} cannot be used ({error}). Try another --port.") from None
        # The usual port stays on record, since a tab may be holding changes for it.
        return Server(0, bookmark.secret, marking.api)
    bookmark.port = server.server_port
    bookmark.save()
    return server


def serve(exam: Path, port: int | None, open_browser: bool) -> None:
    marking = Marking(exam)
    with listen(marking, port) as server, suppress(KeyboardInterrupt):
        print(f"Mark at {server.address}\nCtrl-C stops, and renews {exam / 'marks'}.", flush=True)
        if open_browser:  # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve_forever()
    if (exam / WORK).exists():
        print("\n".join(marking.renew()))
