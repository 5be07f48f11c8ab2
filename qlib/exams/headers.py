"""What Moodle, Canvas, forms and registries call their columns and their rows of totals.

Each language has a line: English, Italian, Polish, German, and Chinese where there is one.
"""

import re
import unicodedata


def words(text: str) -> list[str]:
    """The words of a header or a name, without case or accents.

    >>> words("Imię / Nazwisko")
    ['imie', 'nazwisko']
    """
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ł", "l"))
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def header_key(text: str) -> str:
    return "".join(words(text))


def _keys(*lines: str) -> list[str]:
    return [header_key(header) for line in lines for header in line.split(",")]


STUDENT_NUMBER = _keys(
    "Student ID, ID number, Student number, Student no, Candidate number, SIS User ID, SIS ID",
    "Matricola, Numero di matricola, Numero matricola, N. matricola, Matr., Codice identificativo",
    "Nr albumu, Numer albumu, Album, Nr indeksu, Numer indeksu, Indeks, Numer ID",
    "Matrikelnummer, Matrikelnr., Matrikel, Matr.-Nr., Mtknr, ID-Nummer",
    "学号, 學號",
)
PAPER = _keys(
    "Paper, Paper ID, Paper number, Paper no",
    "Compito, Numero del compito",
    "Arkusz, Nr arkusza, Numer arkusza",
    "Klausurnummer",
)
LOGIN = _keys(
    "Username, SIS Login ID, Login ID, Login",
    "Nome utente",
    "Nazwa użytkownika",
    "Anmeldename, Benutzername",
)
EMAIL = _keys(
    "Email address, Email",
    "Indirizzo email, Posta elettronica",
    "Adres e-mail",
    "E-Mail-Adresse",
)
# The likeliest first.
ID = ["id", *STUDENT_NUMBER, *PAPER, "variant", *LOGIN, *EMAIL]

GIVEN_NAME = _keys(
    "First name, First names, Given name, Given names, Forename, Forenames, First",
    "Nome",
    "Imię, Imiona",
    "Vorname, Vornamen",
    "名",
)
MIDDLE_NAME = _keys("Middle name", "Secondo nome", "Drugie imię, Imię 2", "Zweiter Vorname")
FAMILY_NAME = _keys(
    "Last name, Surname, Family name, Last",
    "Cognome",
    "Nazwisko",
    "Nachname, Familienname",
    "姓",
)
WHOLE_NAME = _keys(
    "Full name, Student name, Student",
    "Nome completo, Nominativo, Studente",
    "Pełna nazwa",
    "Vollständiger Name, Vor- und Nachname",
    "姓名",
) + [
    # "Cognome e nome", "Imię / Nazwisko", "Name, Vorname"
    f"{first}{link}{second}"
    for given in [*GIVEN_NAME, "name"]
    for family in [*FAMILY_NAME, "name"]
    for first, second in [(given, family), (family, given)]
    for link in ["", "and", "e", "i", "und"]
    if f"{first}{link}{second}" not in GIVEN_NAME + FAMILY_NAME  # "First" and "name" make no whole.
]

ROLE = _keys("Role, Roles", "Ruolo, Ruoli", "Rola", "Rolle, Rollen")
STAFF = re.compile(
    r"teacher|\bta\b|assistant|instructor|manager|designer|observer|tutor"
    r"|docente|assistente|osservatore"
    r"|prowadzacy|nauczyciel|asystent|menedzer|obserwator"
    r"|trainer|lehre|dozent|beobachter"
)
STUDENT_ROLE = re.compile(r"\b(student|studierend|teilnehmer|uczestnik)")
# The plain words for a total are in qlib.tables.totals.
SUMMARY_ROW = _keys(
    "Points Possible, Overall average, Group average",
    "Media generale, Media di gruppo",
    "Średnia ogólna, Ogólna średnia, Średnia całkowita, Średnia grupy",
    "Gesamtdurchschnitt, Gruppendurchschnitt",
)
# Only a form's export has these, and there `ID` counts the responses.
FORM = _keys(
    "Start time, Completion time, Date submitted",
    "Ora di inizio, Ora di completamento",
    "Godzina rozpoczęcia, Godzina ukończenia",
    "Startzeit, Fertigstellungszeit",
)
# Before each student's number in Moodle's grading worksheet.
PARTICIPANT_WORDS = ("Participant", "Partecipante", "Uczestnik", "Teilnehmer")
# The columns that open Canvas's gradebook, in its order. It does not translate them.
CANVAS = [
    "Student",
    "ID",
    "SIS User ID",
    "SIS Login ID",
    "Integration ID",
    "Root Account",
    "Section",
]
