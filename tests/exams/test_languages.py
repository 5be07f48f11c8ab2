"""A lecturer adds a language, breaks its catalogues, and changes the language of an exam."""

import json
import re
import shutil
from pathlib import Path

import pytest

from qlib.bundle_paths import BUNDLE
from qlib.exams import records, spec
from qlib.exams.language import in_points, speaking
from qlib.exams.language.catalogue import Catalogue
from qlib.exams.language.updating import save
from qlib.exams.stored import language_of
from tests.exams.helpers import FORMAT_1, SEED, contents, pdf_text, qlib

QUESTION = '''
from qlib.exams import Number, Part, Problem, Question, show, tr


def solve(x: float) -> Problem:
    mistakes = {tr("That is the number itself."): x, tr("That is its half."): x / 2}
    box = Number("double", tr("Its double"), 2 * x, mistakes=mistakes)
    ask = tr(
        r"""
        Take $x = {x}$ and, with great care, find
        the value of $\\max(0, 2x)$.
        """,
        x=x,
    )
    return Problem("", [Part(ask, f"${show(2 * x)}$", numbers=[box], code=f"double = 2 * {x}")])


QUESTION = Question(tr("Doubling"), lambda rng: rng.integers(9, 99) + 0.25, solve)
'''
ASK = r"Take $x = {x}$ and, with great care, find the value of $\max(0, 2x)$."
ITALIAN = Path("exams/translations/it/doubling.po")


@pytest.fixture
def course(here):
    (here / "_config.yml").touch()
    for folder in ("chapters", "exams"):
        (here / folder).mkdir()
    (here / "exams" / "doubling.py").write_text(QUESTION)
    (here / "spec.toml").write_text('date = 2027-09-07\n[[questions]]\nname = "doubling"\n')
    return here


def reversed_words(text):
    """A made-up language, which leaves maths, code and placeholders alone."""
    pattern = r"(\$[^$]*\$|`[^`]*`|\{\w+\})|\b[A-Za-z]{2,}\b"
    return re.sub(pattern, lambda word: word[1] or word[0][::-1], text)


def translate(code, *options):
    assert qlib("questions", "--translate", code, *options) == 0


def fill(code):
    translate(code, "doubling")
    for path in Path("exams/translations", code).glob("*.po"):
        catalog = Catalogue.read(path).parsed()
        for message in list(catalog)[1:]:
            if message.pluralizable:
                plural = reversed_words(message.id[1])
                message.string = [f"{plural}{'z' * k}" for k in range(catalog.num_plurals)]
            else:
                message.string = reversed_words(message.id)
        save(catalog, path)


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


def make(out, *options):
    return qlib("exam", "spec.toml", "--seed", SEED, "--out", out, *options)


def sheet(out):
    return pdf_text(Path(out, "students", "001", "exam.pdf"))


def test_a_new_language_needs_no_code_and_stays_with_its_exam(course):
    fill("pl")
    assert make("pl", "--language", "PL") == 0
    text = sheet("pl")
    assert all(part in text for part in ["maxE", "7 września 2027", "noitseuQ 1. gnilbuoD", ",25"])
    shutil.rmtree("exams")
    with speaking(language_of(Path("pl"))):  # Polish has one form for 2 to 4, and another for 5.
        assert [in_points(n) for n in (1, 3, 5)] == ["1 stniop", "3 stniopz", "5 stniopzz"]
    assert qlib("exam", "--from", "pl", "--out", "again") == 0
    assert contents("again/students") == contents("pl/students")
    assert qlib("exam", "--from", "pl", "--language", "en", "--out", "en") == 0
    assert all(part in sheet("en") for part in ["Exam", "7 September 2027", "Doubling", ".25"])
    assert records.changed_keys(Path("pl"), Path("en")) == 0


def test_a_language_with_a_decimal_point_keeps_it(course):
    fill("sw")
    language = spec.read_spec(Path("spec.toml"), language="sw").language
    with speaking(language):
        assert in_points(1.5) == "1.5 stniopz"


def test_an_english_exam_takes_a_translation_that_is_made_later(course):
    assert make("en") == 0
    fill("it")
    assert qlib("exam", "--from", "en", "--language", "it", "--out", "it") == 0
    assert "Domanda 1. gnilbuoD" in sheet("it")


def test_workers_speak_the_language(course):
    fill("it")
    assert make("out", "--language", "it_IT", "--variants", 6, "--jobs", 2) == 0
    text = pdf_text("out/instructor/all-papers.pdf")
    assert text.count("Domanda 1. gnilbuoD") == 6 and "Question" not in text


def test_a_course_overrides_one_sentence_of_the_library(course):
    fill("it")
    ITALIAN.with_name("qlib.po").write_text('msgid "Exam"\nmsgstr "Prova scritta"\n')
    exam = spec.read_spec(Path("spec.toml"), language="it")
    with speaking(exam.language):
        assert (exam.heading.title, in_points(2)) == ("Prova scritta", "2 punti")


@pytest.mark.parametrize("code", ["it", "IT", " it ", "it_IT", "it-it", "it_CH", "it_IT.UTF-8"])
def test_spellings_of_a_code(code):
    assert spec.read_spec(None, with_data=False, language=code).heading.title.startswith("Esame")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("Italian", "such as it"),
        ("../it", "such as it"),
        ("", "such as it"),
        ("de", "--translate de"),
    ],
)
def test_an_unknown_language(course, capsys, code, message):
    edit("spec.toml", "date", f'language = "{code}"\ndate')
    assert make("out") == 1 and message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("translation", "reason"),
    [
        ("", "not translated"),
        ("Prendi $x = {y}$.", "no placeholder {y}"),
        ("Prendi $x = {x.__class__}$.", "no placeholder {x.__class__}"),
        ("Prendi $x = {x}$ {x:99}.", "no placeholder {x:99}"),
        ("Prendi $x$.", "lacks the placeholder {x}"),
        ("Prendi $x = {x$.", "brace"),
        ("Prendi $x = {x}^{{2$.", "braces"),
        ("Prendi $x = {x}.", "dollar"),
        ("Prendi $x = {x}$ per 10.000 volte.", "decimals"),
        (None, "fuzzy"),
    ],
)
def test_a_broken_entry_stops_the_exam(course, capsys, translation, reason):
    fill("it")
    catalog = Catalogue.read(ITALIAN).parsed()
    if translation is None:
        catalog[ASK].flags.add("fuzzy")
    else:
        catalog[ASK].string = translation
    save(catalog, ITALIAN)
    before = contents(course)
    assert make("out", "--language", "it") == 1
    error = capsys.readouterr().err
    assert all(part in error for part in ["doubling.po", ASK, reason])
    assert contents(course) == before and not Path("out").exists()


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        (ITALIAN, 'msgid "Doubling"', "<<<<<<< HEAD", "doubling.po is not a valid"),
        (ITALIAN, "tahT si sti flah.", "tahT si eht rebmun flesti.", "the same translation"),
        ("exams/doubling.py", 'tr("Its double")', 'tr(f"Twice {x}")', "line 7: tr needs"),
    ],
)
def test_other_faults_are_named(course, capsys, path, old, new, message):
    fill("it")
    edit(path, old, new)
    assert make("out", "--language", "it") == 1 and message in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_catalogue_as_editors_save_it(course, encoding):
    fill("it")
    text = ITALIAN.read_text("utf-8").replace("gnilbuoD", "Perché è già più facile così")
    ITALIAN.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    (entry,) = spec.entries_of("doubling", "it")
    assert entry.source.question.title == "Perché è già più facile così"


def test_updating_loses_no_translation(course, capsys):
    fill("it")
    edit(ITALIAN, 'msgid "Doubling"', '# Ask a colleague.\nmsgid "Doubling"')
    translate("it", "doubling")
    before = ITALIAN.read_bytes()
    assert b"# Ask a colleague." in before
    edit("exams/doubling.py", "find\n        the", "find the")
    translate("it", "doubling")
    assert ITALIAN.read_bytes() == before

    edit("exams/doubling.py", "great care", "care")
    edit("exams/doubling.py", '"Its double"', '"Result"')
    translate("it", "doubling")
    changed = ITALIAN.read_bytes()
    translate("it", "doubling")
    assert "2 sentences to translate" in capsys.readouterr().out
    catalog = Catalogue.read(ITALIAN).parsed()
    ask = catalog[ASK.replace("great ", "")]
    assert ask.fuzzy and ask.string == reversed_words(ASK) and not catalog["Result"].string
    assert b"stI elbuod" in changed and ITALIAN.read_bytes() == changed

    edit("exams/doubling.py", '"Result"', '"Its double"')
    translate("it", "doubling")
    assert Catalogue.read(ITALIAN).parsed()["Its double"].string == "stI elbuod"


def write_without_tr(ask):
    text = f"""
from qlib.exams import Part, Problem, Question

def solve(x: float):
    return Problem("", [Part(f"{ask} {{x}}.", f"{{2 * x:.3f}}", rubric={{"Metodo": 1}})])

QUESTION = Question("Il doppio", lambda rng: 7.25, solve)
"""
    Path("exams/doubling.py").write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        ("Find the double of this number:", 'has English: "Find the double'),
        ("Aggiungi 10.000 euro a", "Write 10000 for thousands, or 10,000 for a decimal"),
    ],
)
def test_wording_that_is_wrong_in_italian_stops_the_exam(course, capsys, ask, message):
    write_without_tr(ask)
    assert make("it", "--language", "it") == 1 and not Path("it").exists()
    assert message in capsys.readouterr().err
    assert make("en", "--language", "en_GB") == 0


def test_a_copied_question_takes_the_translations_of_its_original(course, capsys):
    fill("it")
    before = ITALIAN.read_bytes()
    shutil.copy("exams/doubling.py", "exams/twice.py")
    edit("exams/twice.py", "great care", "care")
    translate("it", "twice")
    assert "twice.po: 1 sentence to translate" in capsys.readouterr().out
    catalog = Catalogue.read(ITALIAN.with_stem("twice")).parsed()
    assert catalog["Its double"].string == "stI elbuod" and not catalog["Its double"].fuzzy
    assert catalog[ASK.replace("great ", "")].fuzzy and not catalog.obsolete
    assert ITALIAN.read_bytes() == before


def test_a_question_written_in_italian_gets_commas_and_the_title_does_not(course, capsys):
    write_without_tr("Entro 0,5 ore, senza The Elements of Statistical Learning, raddoppia")
    edit(
        "spec.toml",
        "date",
        'language = "it"\ntitle = "Modulo 2.1"\ninstructions = "Aula 1.5"\ndate',
    )
    assert make("out") == 0
    assert all(part in sheet("out") for part in ["Modulo 2.1", "Aula 1.5", "0,5 ore", ",25"])
    assert qlib("exam", "--from", "out", "--language", "en", "--out", "en") == 1
    assert "exists only in 'it'" in capsys.readouterr().err


def test_a_heading_has_a_wording_for_each_language(course):
    fill("it")
    edit("spec.toml", "[[q", 'title = "Resit"\n[translations.it]\ntitle = "Appello"\n[[q')
    assert make("it", "--language", "it") == 0 and "Appello" in sheet("it")
    assert qlib("exam", "--from", "it", "--language", "en", "--out", "en") == 0
    assert json.loads(Path("en", records.MANIFEST).read_bytes())["heading"]["title"] == "Resit"


def test_an_older_copy_of_our_question_makes_no_mixed_paper(course, capsys):
    text = (BUNDLE / "exams" / "best_constant.py").read_text("utf-8")
    older = re.sub(r"\btr\(", "str.format(", text)
    Path("exams/best_constant.py").write_text(older, "utf-8")
    assert qlib("exam", "quick.toml", "--language", "it", "--out", "out") == 1
    assert "`qlib update`" in capsys.readouterr().err


def test_a_format_1_folder_is_in_english():
    assert language_of(FORMAT_1).code == "en"


def test_the_stress_test_reports_text_outside_tr(course, capsys):
    edit("exams/doubling.py", 'Problem(""', 'Problem("Work by hand."')
    fill("it")
    assert qlib("questions", "--stress", "--seeds", 1, "--language", "it", "doubling") == 1
    assert "outside tr on 1 of 1 seeds: 'Work by hand'" in capsys.readouterr().out
