"""A question's code: its file, the helpers that it imports, their catalogues and pictures."""

import ast
import builtins
import glob
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from qlib.exams.language import ENGLISH, Language, speaking
from qlib.exams.language.catalogue import Catalogue, problems, refuse
from qlib.exams.language.current import OWN_LANGUAGE
from qlib.exams.language.finding import FOLDER, catalogue_path
from qlib.exams.language.locales import lineage
from qlib.exams.language.sentences import Sentence, sentences_in
from qlib.exams.pictures import Picture, pictures_of
from qlib.exams.question import Question, UnfitDrawError


class Script(NamedTuple):
    """A file is read once and travels as bytes, so that every paper is made by the same code.

    `catalogues` has its translation into each language, with that language's code.
    """

    path: Path
    code: bytes
    catalogues: tuple[tuple[str, Catalogue], ...] = ()
    pictures: tuple[Picture, ...] = ()

    @classmethod
    def read(cls, path: Path) -> "Script":
        found = sorted(path.parent.glob(f"{FOLDER}/*/{glob.escape(path.stem)}.po"))
        catalogues = tuple((p.parent.name, Catalogue.read(p)) for p in found)
        code = path.read_bytes()
        return cls(path, code, catalogues, pictures_of(path, code))

    @property
    def sentences(self) -> tuple[Sentence, ...]:
        return sentences_in(self.path, self.code)

    def language(self, code: str) -> Language:
        known = dict(self.catalogues)
        return Language(code, tuple(known[name] for name in lineage(code) if name in known))

    def untranslated(self, code: str) -> list[str]:
        """A line for each sentence that cannot be written in that language."""
        if catalogues := self.language(code).catalogues:
            return problems(self.sentences, catalogues)
        path = catalogue_path(self.path.parent, code, self.path.stem)
        return [f"{path} does not exist yet."] if self.sentences else []


@dataclass(frozen=True)
class Source:
    """`file` is the path by which a spec named it. A question of the bank has none."""

    name: str
    script: Script
    helpers: tuple[Script, ...]
    file: str | None = None
    language: Language = ENGLISH

    def in_language(self, language: Language) -> "Source":
        """Refuses unless every sentence has a sound translation."""
        if not language.is_english:
            found = [line for s in self.scripts for line in s.untranslated(language.code)]
            command = f"qlib questions --translate {language.code} {self.file or self.name}"
            refuse(found, f"`{command}` makes or updates its catalogues.")
        return replace(self, language=language)

    @property
    def scripts(self) -> tuple[Script, ...]:
        return (self.script, *self.helpers)

    @property
    def question(self) -> Question:
        with self.blamed():
            question = getattr(_run(self, self.script), "QUESTION", None)
        if not isinstance(question, Question):
            raise ValueError(
                f"{self.script.path} must end in QUESTION = Question(...). If it is a helper, "
                f"begin its name with an underscore."
            )
        return question

    @property
    def pictures(self) -> dict[str, Picture]:
        return {picture.name: picture for script in self.scripts for picture in script.pictures}

    def catalogues(self, code: str) -> list[bytes]:
        return [found.content for s in self.scripts for found in s.language(code).catalogues]

    @property
    def code(self) -> list[bytes]:
        """All that a correction may change, but for the translations."""
        pictures = [picture.content for _, picture in sorted(self.pictures.items())]
        return [script.code for script in self.scripts] + pictures

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Turn a failure of the question's code into a message that names its file and line.

        Meanwhile, the library speaks the question's language.
        """
        try:
            with speaking(self.language):
                yield
        except UnfitDrawError:
            raise
        except (Exception, SystemExit) as error:
            paths = {str(script.path) for script in self.scripts}
            frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in paths]
            place = f"in {self.script.path}"
            if frames:
                place = f"at line {frames[-1].lineno} of {frames[-1].filename}"
            raise ValueError(
                f"The question {self.name} failed {place}. {type(error).__name__}: {error}"
            ) from error


def helpers_of(script: Script, folders: Sequence[Path]) -> tuple[Script, ...]:
    """The files _NAME.py that `script` imports, even indirectly, each from the first folder."""
    found: dict[str, Script] = {}
    waiting = list(_imports(script))
    while waiting:
        name = waiting.pop()
        paths = [path for folder in folders if (path := folder / f"{name}.py").is_file()]
        if name.startswith("_") and paths and name not in found:
            found[name] = Script.read(paths[0])
            waiting += _imports(found[name])
    return tuple(found[name] for name in sorted(found))


def _imports(script: Script) -> Iterator[str]:
    with suppress(SyntaxError, ValueError):  # Running the file reports these.
        for node in ast.walk(ast.parse(script.code)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module


@cache
def _run(source: Source, script: Script) -> ModuleType:
    """Not `import`: that leaves a __pycache__, and two questions' helpers may share a name."""
    helpers = {helper.path.stem: helper for helper in source.helpers}

    def import_(name: str, *arguments: Any, **options: Any) -> ModuleType:
        if name in helpers:
            return _run(source, helpers[name])
        return __import__(name, *arguments, **options)

    module = ModuleType(f"question_{sha256(repr((source, script)).encode()).hexdigest()}")
    module.__file__ = str(script.path)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_}
    vars(module)[OWN_LANGUAGE] = script.language(source.language.code)
    sys.modules[module.__name__] = module  # Dataclasses look their module up here.
    exec(compile(script.code, script.path, "exec"), vars(module))
    return module
