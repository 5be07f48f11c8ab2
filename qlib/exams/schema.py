"""The keys of a spec, and what each may hold."""

import datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_serializer,
    field_validator,
    model_validator,
)

from qlib.exams.language import Language, speaking, tr
from qlib.exams.language.locales import SOURCE_LANGUAGE, language_code, lineage, written_date
from qlib.exams.writing import one_line

MOST_QUESTIONS = 100

Code = Annotated[str, AfterValidator(language_code)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Wording(Section):
    """The lecturer's own words. All of it is plain text."""

    title: Annotated[str, Field(min_length=1, max_length=200)] = "Exam"
    date: Annotated[str, Field(max_length=200)] = ""
    instructions: Annotated[str, Field(max_length=5000)] = ""

    @field_validator("title", "date", mode="before")
    @classmethod
    def _as_one_line(cls, value: Any) -> Any:
        return one_line(value) if isinstance(value, str) else value

    @field_validator("instructions")
    @classmethod
    def _as_lines(cls, value: str) -> str:
        return "\n".join(map(one_line, value.strip().splitlines()))


class Heading(Wording):
    """What stands at the top of every paper.

    `translations` has the wording for other languages. `iso_date` is set if the date was given
    as a date, so that it can be written again in another language.
    """

    page: Literal["a4", "us-letter"] = "a4"
    kind: Literal["exam", "homework"] = "exam"
    language: Code = SOURCE_LANGUAGE
    translations: dict[Code, Wording] = {}
    iso_date: str = ""

    @model_validator(mode="before")
    @classmethod
    def _with_the_date_as_text(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and isinstance(day := keys.get("date"), datetime.date):
            return keys | {"date": written_date(day, SOURCE_LANGUAGE), "iso_date": day.isoformat()}
        return keys

    @field_serializer("translations")
    def _only_what_was_given(self, translations: dict[str, Wording]) -> dict[str, Any]:
        return {code: words.model_dump(exclude_unset=True) for code, words in translations.items()}

    def in_language(self, code: str) -> "Heading":
        """With that language's wording, where there is one. The present wording is kept too."""
        changes: dict[str, Any] = {"language": code}
        if self.iso_date:
            kind = datetime.datetime if "T" in self.iso_date else datetime.date
            changes["date"] = written_date(kind.fromisoformat(self.iso_date), code)
        if name := next((name for name in lineage(code) if name in self.translations), None):
            words = self.translations[name].model_dump(exclude_unset=True)
            present = Wording(**self.model_dump(include=set(words)))
            # Beside a wording for the spec's own language, the main one is the English.
            was = SOURCE_LANGUAGE if name in lineage(self.language) else self.language
            changes |= words | {"translations": {was: present} | self.translations}
        return self.model_copy(update=changes)


def default_title(kind: str, language: Language) -> str:
    with speaking(language):
        return tr("Homework") if kind == "homework" else tr("Exam")


class DataSpec(Section):
    name: str | None = None
    file: str | None = None
    features: Annotated[list[str], Field(min_length=1, max_length=50)] | None = None
    target: str | None = None
    rows: int | None = None
    # The options of `read_table`, so that its messages say what to write here.
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    fill: bool | None = None
    header: int | None = None
    missing: list[str] | None = None
    separator: str | None = None
    sheet: str | None = None
    skip: list[int] | None = None


class QuestionSpec(Section):
    name: str | None = None
    file: str | None = None
    points: Annotated[float, Field(gt=0, le=1000)] | None = None
    data: DataSpec | None = None


class Spec(Heading):
    data: DataSpec | None = None
    questions: Annotated[list[QuestionSpec], Field(min_length=1, max_length=MOST_QUESTIONS)] = []


def explain(error: ValidationError) -> str:
    """Name each faulty key. Lists are counted from 1, like the questions on the sheet."""
    faults = []
    for fault in error.errors()[:5]:
        steps = [f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in fault["loc"]]
        unknown = fault["type"] == "extra_forbidden"
        text = fault["msg"].removeprefix("Value error, ")
        message = "there is no such key" if unknown else text[0].lower() + text[1:]
        faults.append(f"{''.join(steps).lstrip('.')}: {message}".lstrip(": "))
    return "; ".join(faults) + "."
