"""Read, run and write notebooks so that the same content always gives the same bytes."""

import asyncio
import atexit
import base64
import hashlib
import io
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from urllib.parse import quote

import nbformat
from nbclient import NotebookClient
from nbformat import NotebookNode
from PIL import Image

from qlib.course.folder import write_whole

CELL_SECONDS = 300
POLL_SECONDS = 0.1
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "file_extension": ".py", "pygments_lexer": "ipython3"},
}


def read(path: Path) -> NotebookNode:
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a Jupyter notebook: {error}") from None


def tags(cell: NotebookNode) -> list[str]:
    return cell.metadata.get("tags", [])


def markdown(cell: NotebookNode) -> str:
    """A Markdown cell's text, with each pasted picture written into its link."""
    text = cell.source
    # Longest first, since one name may begin with another.
    for name in sorted(cell.get("attachments", {}), key=len, reverse=True):
        for kind, content in cell.attachments[name].items():
            address = f"data:{kind};base64,{''.join(content.split())}"
            for spelling in (name, quote(name), quote(name, safe="!#$&'()*+,/:;=?@")):
                text = text.replace(f"attachment:{spelling}", address)
    return text


def execute(notebook: NotebookNode, folder: Path, allow_errors: bool = False) -> None:
    """Run every cell in a new kernel, in memory. An interruption kills the kernel at once."""
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        timeout=CELL_SECONDS,
        allow_errors=allow_errors,
        record_timing=False,
        coalesce_streams=True,
        store_widget_state=False,
        resources={"metadata": {"path": str(folder)}},
        # Twice the pixels, shown at the same size, since a slide enlarges a figure.
        extra_arguments=["--log-level=ERROR", "--InlineBackend.figure_formats=retina"],
    )
    stop = threading.Event()
    # In the main thread nbclient would take over the signals, and report Ctrl-C as a dead kernel.
    with ThreadPoolExecutor(1) as pool:
        try:
            run = pool.submit(lambda: asyncio.run(_execute_until(stop, client)))
            while not run.done():  # Windows cannot interrupt a wait that has no end.
                wait([run], POLL_SECONDS)
        finally:
            stop.set()
    run.result()


async def _execute_until(stop: threading.Event, client: NotebookClient) -> None:
    manager = client.km = client.create_kernel_manager()
    run = asyncio.create_task(client.async_execute())
    # A kernel can be killed only once it has been launched.
    while not run.done() and not (stop.is_set() and manager.has_kernel):
        await asyncio.wait([run], timeout=POLL_SECONDS)
    if not run.done():
        client.shutdown_kernel = "immediate"
        if manager.provisioner:  # Not interrupted first, which could print a traceback.
            await manager.provisioner.kill()
        run.cancel()
    try:
        await run
    finally:
        if client.km is not None:  # Stopped while starting, when nbclient does not clean up.
            await client._async_cleanup_kernel()
        atexit.unregister(client._cleanup_kernel)


def shrink_figures(notebook: NotebookNode) -> None:
    """Store each figure with a palette, which looks the same and takes a third of the bytes."""
    for cell in notebook.cells:
        for data in (output.get("data", {}) for output in cell.get("outputs", [])):
            if "image/png" in data and (figure := stored_figure(data["image/png"])).mode != "P":
                data["image/png"] = with_palette(figure)


def stored_figure(encoded: str | list[str]) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode("".join(encoded))))


def with_palette(figure: Image.Image) -> str:
    """The figure as a notebook stores it."""
    png = io.BytesIO()
    figure.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(png, "PNG", optimize=True)
    return base64.b64encode(png.getvalue()).decode()


def serialise(notebook: NotebookNode) -> str:
    """The notebook's text, free of the machine's Python version and of random cell ids."""
    notebook.nbformat_minor = 5
    notebook.metadata.pop("jupytext", None)
    notebook.metadata.update(nbformat.from_dict(METADATA))
    taken: set[str] = set()
    for cell in notebook.cells:
        cell.id = digest(cell.source)
        while cell.id in taken:
            cell.id = digest(cell.id)
        taken.add(cell.id)
        cell.metadata.pop("lines_to_next_cell", None)
        # What the site hides or folds is folded in JupyterLab too.
        if {"remove-input", "hide-input"} & set(tags(cell)):
            cell.metadata["jupyter"] = {"source_hidden": True}
    return nbformat.writes(notebook) + "\n"


def write(text: str, path: Path) -> None:
    write_whole(text.encode(), path)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
