"""Find the notebooks in files, folders and zips, and read them without unpacking them."""

import contextlib
import io
import os
import re
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import IO

from t2l.errors import Refusal
from t2l.grading.classroom.submissions import Submission, read
from t2l.grading.judge.limits import MIB, NOTEBOOK_BYTES, ZIP_BYTES, ZIP_FILES
from t2l.text.messages import labelled, say

_NOTEBOOK = re.compile(r"\.ipynb(\.txt|\.json)?$", re.IGNORECASE)  # browsers add these endings
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_UTF8_FLAG = 0x800
_CODE_PAGES = ("gbk", "big5", "cp932", "cp949", "cp866", "cp850")


def _unopened(name: str, error: OSError) -> Submission:
    return Submission(name, problem=say("Cannot be opened: {error}.", error=error.strerror))


def _printable(name: str) -> str:
    """A file's name as one line of text, whatever the locale made of its bytes."""
    with contextlib.suppress(UnicodeError):
        name = name.encode("utf-8", "surrogateescape").decode("utf-8")
    name = unicodedata.normalize("NFC", name)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def _hidden(name: str) -> bool:
    """Jupyter's checkpoints, virtual environments, and what macOS adds to a zip."""
    return (name.startswith(".") and name != "..") or name in ("__MACOSX", "__pycache__")


def _opened(source: Path | IO[bytes], encoding: str | None) -> zipfile.ZipFile:
    """macOS writes its names in UTF-8 without saying so, and Windows in its own code page."""
    try:
        for wanted in filter(None, (encoding, "utf-8")):
            with contextlib.suppress(UnicodeError):
                return zipfile.ZipFile(source, metadata_encoding=wanted)
        return zipfile.ZipFile(source)
    except _ZIP_FAULTS:
        raise Refusal(say("The zip is cut short or damaged.")) from None


def _doubt(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> str:
    """If the zip does not say how this name is encoded: what else it might read."""
    chosen = archive.metadata_encoding  # type: ignore[attr-defined]
    if chosen or member.flag_bits & _UTF8_FLAG or member.filename.isascii():
        return ""
    readings = []
    for encoding in _CODE_PAGES:
        with contextlib.suppress(UnicodeError):
            name = member.orig_filename.encode("cp437").decode(encoding)
            readings.append(f"--zip-encoding {encoding}: {_printable(name)}")
    return say(
        "The zip does not say how its names are encoded. If they look wrong, add the option that "
        "reads them rightly. {readings}",
        readings=" | ".join(readings),
    )


def _modified(member: zipfile.ZipInfo) -> float:
    try:
        return datetime(*member.date_time).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0.0


class Search:
    """The submissions under some paths, in the order of their names, and the files passed over."""

    def __init__(self, paths: list[Path], zip_encoding: str | None = None) -> None:
        self.ignored: list[str] = []
        self.for_reading: list[str] = []
        self.doubts: dict[str, str] = {}  # of the names that may have been decoded wrongly
        self.where = _printable(", ".join(map(str, paths)))
        self._zip_encoding = zip_encoding
        self._unzipped_bytes_left = 0
        if missing := [path for path in paths if not (path.is_file() or path.is_dir())]:
            raise Refusal(
                say("There is no file or folder {path}.", path=_printable(str(missing[0])))
            )
        self.submissions: list[Submission] = []
        seen: Counter[str] = Counter()
        for path in dict.fromkeys(paths):
            for found in self._path(path, prefix=path.as_posix() + "/" if len(paths) > 1 else ""):
                name = _printable(found.file)
                if found.for_reading and not _NOTEBOOK.search(path.name):  # unless asked for
                    self.for_reading.append(name)
                    continue
                seen[name] += 1
                if seen[name] > 1:
                    name += f" ({seen[name]})"
                self.submissions.append(replace(found, file=name))

    def notebooks(self) -> list[Submission]:
        """The submissions, of which there must be one."""
        if not self.submissions:
            raise Refusal(say("There is no .ipynb file in {path}.", path=self.where))
        return self.submissions

    def _path(self, path: Path, prefix: str) -> Iterator[Submission]:
        if path.is_dir():
            yield from self._folder(path, prefix)
        elif path.suffix.lower() != ".zip":
            yield from self._file(path, prefix[:-1] or path.name)
        else:
            self._unzipped_bytes_left = ZIP_BYTES
            try:
                yield from self._zip(path, prefix, nested=False)
            except Refusal as problem:
                raise Refusal(labelled(_printable(str(path)), problem)) from None

    def _wanted(self, name: str, zips: bool = True) -> bool:
        wanted = bool(_NOTEBOOK.search(name)) or (zips and name.lower().endswith(".zip"))
        if not wanted:
            self.ignored.append(_printable(name))
        return wanted

    def _folder(self, folder: Path, prefix: str) -> Iterator[Submission]:
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            yield _unopened(prefix or folder.name, error)
            return
        for entry in entries:
            if _hidden(entry.name):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from self._folder(Path(entry), f"{prefix}{entry.name}/")
            elif self._wanted(prefix + entry.name):
                yield from self._file(Path(entry), prefix + entry.name)

    def _file(self, path: Path, name: str) -> Iterator[Submission]:
        if not path.is_file():
            yield Submission(name, problem=say("It is a broken link, or not an ordinary file."))
            return
        self._unzipped_bytes_left = ZIP_BYTES
        try:
            with path.open("rb") as stream:
                yield from self._contents(stream, name, path.stat().st_mtime, nested=False)
        except OSError as error:
            yield _unopened(name, error)

    def _contents(
        self, stream: IO[bytes], name: str, modified: float, nested: bool
    ) -> list[Submission]:
        """One student's file. Whatever is wrong with it, it gets a row and the batch goes on."""
        if not name.lower().endswith(".zip"):
            return [replace(read(name, stream.read(NOTEBOOK_BYTES + 1)), modified=modified)]
        try:
            source = io.BytesIO(stream.read(ZIP_BYTES)) if nested else stream
            inside = list(self._zip(source, name + "/", nested))
        except Refusal as problem:
            inside = [Submission(name, problem=str(problem))]
        empty = Submission(name, problem=say("The zip holds no .ipynb file."), no_notebook=True)
        return [replace(one, modified=modified) for one in inside or [empty]]  # sent together

    def _zip(self, source: Path | IO[bytes], prefix: str, nested: bool) -> Iterator[Submission]:
        """A class's zip may hold each student's own zip, but no deeper one."""
        with _opened(source, self._zip_encoding) as archive:
            if len(archive.infolist()) > ZIP_FILES:
                raise Refusal(say("The zip holds more than {limit} files.", limit=f"{ZIP_FILES:,}"))
            files = [member for member in archive.infolist() if not member.is_dir()]
            named = [(self._name(archive, member, prefix), member) for member in files]
            members = [
                (prefix + name, member)
                for name, member in sorted(named, key=lambda pair: pair[0])
                if not any(map(_hidden, PurePosixPath(name).parts))
                and self._wanted(prefix + name, zips=not nested)
            ]
            size = sum(member.file_size for _, member in members)
            if size > self._unzipped_bytes_left:
                limit = f"{ZIP_BYTES // MIB:,}"
                raise Refusal(say("Unzipped, it passes the limit of {limit} MiB.", limit=limit))
            self._unzipped_bytes_left -= size
            for name, member in members:
                yield from self._member(archive, member, name)

    def _name(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, prefix: str) -> str:
        if doubt := _doubt(archive, member):
            self.doubts[_printable(prefix + member.filename)] = doubt
            return member.filename  # a backslash in it may be half of a character
        return member.filename.replace("\\", "/")

    def _member(
        self, zipped: zipfile.ZipFile, member: zipfile.ZipInfo, name: str
    ) -> list[Submission]:
        modified = _modified(member)
        # Other methods unpack a whole block at once, however large it turns out to be.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            problem = say("It was zipped by a method other than deflate.")
            return [Submission(name, problem=problem, modified=modified)]
        try:
            with zipped.open(member) as stream:
                return self._contents(stream, name, modified, nested=True)
        except _ZIP_FAULTS:
            problem = say("It is damaged in the zip, or needs a password.")
            return [Submission(name, problem=problem, modified=modified)]
