"""A row of answers is never marked against a paper that is not its own."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlib.exams.people import read_people
from qlib.exams.responses import read_responses
from qlib.exams.roster import Student, numbered

THREE = numbered(3)
NAMED = [Student("1", "Wei Li"), Student("2", "Zoë Rossi"), Student("3", "Ugo Rossi")]


@pytest.fixture(scope="module")
def match(tmp_path_factory):
    path = tmp_path_factory.mktemp("matching") / "answers.csv"

    def run(columns, students=THREE):
        """The row, counted from 0, that each paper is marked by."""
        rows = zip(*(cells.split(",") for cells in columns.values()), strict=True)
        lines = [",".join([*row, str(k)]) for k, row in enumerate(rows)]
        path.write_text("\n".join([",".join([*columns, "Q1.1"]), *lines]), encoding="utf-8")
        scripts = read_responses(read_people(path), students, ["Q1.1"], []).scripts
        return {student.id: int(script["Q1.1"]) for student, script in scripts.items()}

    return run


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ({"ID": "2,3,1", "Paper": "001,002,003"}, [0, 1, 2]),
        ({"ID": "2.0,3.0,1.0", "Paper": "001,002,003"}, [0, 1, 2]),
        ({"ID": "3,7,8", "Paper number": "002,001,003"}, [1, 0, 2]),
        ({"ID": "1,2,3", "Email": "anonymous,anonymous,anonymous", "Paper": "2,1,3"}, [1, 0, 2]),
        ({"ID": "2,3,1", "Start time": "9:00,9:01,9:02", "Student ID": "1,2,3"}, [0, 1, 2]),
        ({"id": "2,3,1"}, [2, 0, 1]),
        ({"id": "002,003,001", "Group": "1,1,1"}, [2, 0, 1]),
        ({"Nr": "1,2,3", "Arkusz": "003,002,001"}, [2, 1, 0]),
    ],
)
def test_the_column_that_is_meant(match, columns, rows):
    assert match(columns) == dict(zip(["001", "002", "003"], rows, strict=True))


def test_a_row_number_does_not_stand_in_for_a_missing_id(match):
    assert match({"ID": "1,2,3", "Paper": "001,,x"}) == {"001": 0}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"ID": "002,003,001", "Paper": "001,002,003"}, "both 'ID' and 'Paper'"),
        ({"ID": "2,3,1", "Paper": "1,2,3"}, "both 'ID' and 'Paper'"),
        ({"ID": "2,3,1", "Student ID": "001,002,003"}, "both 'ID' and 'Student ID'"),
        ({"ID": "1,2,3", "Which one did you get?": "2,1,3"}, "both 'ID' and 'Which one"),
        ({"ID": "1,2,3", "Your paper": "P2,P1,3"}, "'ID' may only count the rows"),
        ({"ID": "1,2,3", "Completion time": "9:00,9:01,9:02"}, "'ID' counts the responses"),
        ({"ID": "1,2,3", "Student ID": "s71,s52,s90"}, "'ID' may only count the rows"),
        ({"id": "a,b,c"}, "has no id of this exam"),
    ],
)
def test_doubt_stops_the_marking(match, columns, message):
    with pytest.raises(ValueError, match=f"{message}.*--id-column"):
        match(columns)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    papers=st.permutations(range(1, 7)),
    counts=st.permutations(range(1, 10)),
    size=st.integers(1, 6),
    header=st.sampled_from(["Paper", "Student ID", "Matricola", "Variant", "Sheet", "My paper"]),
    digits=st.sampled_from([1, 3]),
    form_first=st.booleans(),
)
def test_a_forms_row_number_never_wins(match, papers, counts, size, header, digits, form_first):
    columns = [
        ("ID", ",".join(map(str, counts[:size]))),
        (header, ",".join(f"{paper:0{digits}}" for paper in papers[:size])),
    ]
    with suppress(ValueError):
        found = match(dict(columns if form_first else columns[::-1]), numbered(6))
        assert found == {f"{paper:03}": k for k, paper in enumerate(papers[:size])}


@pytest.mark.parametrize(
    ("names", "marked"),
    [
        ("LI Wei,Rossi Zoe,Rossi", "123"),
        ("Vivian,Bob Li,", "123"),
        ("Wei Li,Ugo Rossi,Zoë Rossi", "1"),
        ("Ugo,Zoë,Wei Ming Li", "2"),
    ],
)
def test_the_name_beside_an_id_must_not_be_another_students(match, names, marked):
    assert "".join(match({"id": "1,2,3", "name": names}, NAMED)) == marked
