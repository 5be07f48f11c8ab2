"""Read the new course from a site, an archive, an unzipped folder or the installed library.

It is only ever data here: nothing in it is imported, run or installed.
"""

import io
import re
import stat
import zlib
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from qlib.course.folder import BOOK, BUNDLED, DOWNLOAD, PACKAGING, files, installed_course

MAX_BYTES = 500_000_000
MAX_FILES = 20_000
SILENT_SECONDS = 30
ARCHIVE = f"{DOWNLOAD}.zip"
MARK = (BUNDLED / "_config.yml").as_posix()
# Windows reads \ and : as parts of a path, and a terminal obeys control characters.
UNSAFE = re.compile(r"[\\:\x00-\x1f\x7f-\x9f]|(^|/)[. ]*/|/[. ]+$")
NOT_COURSE = {"qlib", "_build", *(name.casefold() for name in PACKAGING)}


@dataclass(frozen=True)
class Source:
    description: str
    course: dict[Path, bytes]
    # Every file of the download, the library among them. The installed course has none.
    package: dict[Path, bytes] = field(default_factory=dict)
    site: str = ""
    archive: bytes = b""


def installed() -> Source:
    return Source("the installed library", installed_course())


def named(place: str) -> Source:
    if place.lower().startswith(("http://", "https://")):
        address = archive_address(place)
        archive = _fetch(address)
        return _source(address, _unzipped(archive, address), address, archive)
    path = Path(place).expanduser()
    if path.is_dir():
        return _source(str(path.resolve()), _in_folder(path))
    if not path.is_file():
        raise ValueError(f"{place} does not exist. A site's address begins with https://.")
    _refuse_size(place, path.stat().st_size)
    return _source(str(path.resolve()), _unzipped(path.read_bytes(), place))


def archive_address(place: str) -> str:
    """The download of the site that has this page. People paste the page that they are on."""
    address = urlsplit(place.strip())._replace(fragment="")
    path = quote(address.path, safe="/%~+@:=,")
    if path.endswith((".zip", ".whl")):
        return address._replace(path=path).geturl()
    folders = "|".join([*map(re.escape, BOOK), "api"])
    root = re.sub(rf"(/({folders}))?/[^/]*\.html$", "", path).rstrip("/")
    return address._replace(path=f"{root}/{ARCHIVE}", query="").geturl()


def _fetch(address: str) -> bytes:
    request = Request(address, headers={"Cache-Control": "no-cache", "User-Agent": "qlib"})
    try:
        with urlopen(request, timeout=SILENT_SECONDS) as reply:
            promised = int(reply.headers.get("Content-Length", 0))
            _refuse_size(address, promised)
            content = reply.read(MAX_BYTES + 1)
    except (OSError, HTTPException) as error:
        cause = error if isinstance(error, HTTPError) else getattr(error, "reason", error)
        raise ValueError(
            f"{address} could not be fetched ({cause}). Check the address, or download the "
            f"course in your browser and run `qlib update` with the path of that file."
        ) from None
    _refuse_size(address, len(content))
    if len(content) < promised:
        raise ValueError(f"The download of {address} broke off. Try again.")
    return content


def _refuse_size(place: str, size: int, count: int = 0) -> None:
    if size > MAX_BYTES or count > MAX_FILES:
        limits = f"{MAX_BYTES // 10**6} MB and {MAX_FILES:,} files"
        raise ValueError(f"{place} is too large for a course. The limits are {limits}.")


def _in_folder(folder: Path) -> dict[Path, bytes]:
    if not (folder / MARK).is_file():
        raise ValueError(f"{folder} is not an unzipped download: it has no {MARK}.")
    names = list(files(folder, ["qlib", *PACKAGING]))
    _refuse_size(str(folder), sum((folder / name).stat().st_size for name in names), len(names))
    return {name: (folder / name).read_bytes() for name in names}


def _unzipped(content: bytes, place: str) -> dict[Path, bytes]:
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            names = _members(archive, place)
            return {path: _member(archive, name) for path, name in names.items()}
    except (BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise ValueError(
            f"{place} is not a whole zip file ({error}). If the site asks for a password, "
            f"download the course in your browser and run `qlib update` with the path of that file."
        ) from None


def _member(archive: ZipFile, name: str) -> bytes:
    """Ask for the size that was checked, since an archive may understate it."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


def _members(archive: ZipFile, place: str) -> dict[Path, str]:
    """The name in the archive of each file of the download. Hidden files are no part of one."""
    members = archive.infolist()
    _refuse_size(place, sum(member.file_size for member in members), len(members))
    for member in members:
        is_plain = member.compress_type in (ZIP_STORED, ZIP_DEFLATED)
        if UNSAFE.search(member.filename) or stat.S_ISLNK(member.external_attr >> 16):
            raise ValueError(f"{place} is refused: {member.filename!r} is a link or a bad name.")
        if not is_plain:
            raise ValueError(f"{place} is refused: it is not compressed as a course's download is.")
    names = [member.filename for member in members if not member.is_dir()]
    roots = [name.removesuffix(MARK) for name in names if f"/{name}".endswith(f"/{MARK}")]
    if len(roots) != 1:
        raise ValueError(
            f"{place} is not a download of the course, or is one from before `qlib update`: "
            f"it should hold one {MARK}."
        )
    paths = {Path(name.removeprefix(roots[0])): name for name in names if name.startswith(roots[0])}
    return {
        path: name
        for path, name in paths.items()
        if path.parts[0] in ("qlib", *PACKAGING)
        if not any(part.startswith((".", "__pyc")) for part in path.parts)
    }


def _source(place: str, package: dict[Path, bytes], site: str = "", archive: bytes = b"") -> Source:
    course = {p.relative_to(BUNDLED): c for p, c in package.items() if BUNDLED in p.parents}
    course = {path: c for path, c in course.items() if path.parts[0].casefold() not in NOT_COURSE}
    return Source(place, course, package, site, archive)
