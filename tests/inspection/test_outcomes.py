from concurrent.futures import ThreadPoolExecutor

import geopandas as gpd
import numpy as np
import openpyxl
import pytest
from support.inspections import ODD_IDS, write_labels, write_verdicts

from grazing_core import InputError, export, label, outcomes, plan, table
from grazing_core.inspection.workflow.outcomes import Entry, record_outcomes, training_labels
from grazing_core.project.folder import Project

# For the 8 risk picks and then the 2 random ones.
SEEN = ["no activity"] * 4 + ["grazed"] * 4 + ["no activity", "mown"]


@pytest.fixture
def plan_id(project):
    return plan(project, visit="10%")["plan_id"]


def sheet(tmp_path, text):
    path = tmp_path / "sheet.csv"
    path.write_text(text, encoding="utf-8")
    return path


def entered(project):
    return table(project, "outcomes").dropna(subset="outcome").set_index("field_id")


def fill_in(project, path):
    export(project, "plan", path)
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        assert all(cell.data_type == "s" for cell in book.active["B"])
        for row, outcome in enumerate(SEEN, 2):
            book.active.cell(row, 5, outcome)
        book.save(path)
    elif path.suffix == ".csv":
        header, *rows = path.read_text(encoding="utf-8").splitlines()
        filled = [row.replace(",,,,,", f",{outcome},,,,", 1) for row, outcome in zip(rows, SEEN)]
        path.write_text("\n".join([header, *filled]), encoding="utf-8")
    else:
        gpd.read_file(path).assign(outcome=SEEN).to_file(path)
    return path


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".gpkg"])
def test_a_filled_in_sheet_gives_hit_rates_lift_and_the_rate_among_all(project, plan_id, tmp_path, suffix):
    path = fill_in(project, tmp_path / f"plan{suffix}")
    result = outcomes(project, path)
    assert (result["stored"], result.notes) == (10, [])
    assert (result["parts"]["risk"]["hit_rate"], result["parts"]["random"]["hit_rate"]) == (0.5, 0.5)
    assert result["rate"]["estimate"] == pytest.approx((4 + 46) / 100)
    assert result["lift"]["estimate"] == pytest.approx(1)
    assert entered(project).index[:4].tolist() == ODD_IDS
    assert outcomes(project, path)["stored"] == 0


@pytest.mark.parametrize("enter", [outcomes, label])
def test_the_chosen_sheet_of_a_workbook_is_read(project, plan_id, tmp_path, enter):
    book = openpyxl.load_workbook(path := fill_in(project, tmp_path / "plan.xlsx"))
    corrected = book.copy_worksheet(book.active)
    corrected.title, corrected["E2"] = "corrected", "mown"
    book.save(path)
    enter(project, path, sheet="corrected")
    assert entered(project)["outcome"].tolist() == ["mown", *SEEN[1:]]


def test_without_a_random_find_only_the_lift_s_lower_end_is_quoted(project, plan_id):
    seen = zip(table(project, "plan")["field_id"], ["no activity"] * 8 + ["grazed"] * 2)
    record_outcomes(project, [Entry(plan_id, name, {"outcome": outcome}) for name, outcome in seen])
    result = outcomes(project)
    assert result["lift"]["estimate"] == pytest.approx(12.5)
    assert "at least 1.2 times" in result.summary and "12.5" not in result.summary


@pytest.mark.parametrize(("target", "found"), [("no activity", [0, 1, 0, 1, 1]), ("not grazed", [1] * 5)])
def test_a_find_follows_the_target_or_belies_a_declaration_of_grass(project, tmp_path, target, found):
    """f004 is declared as arable, and the others as pasture."""
    write_verdicts(project, np.linspace(0.9, 0.1, 100), target=target)
    plan(project, visits=12, random_share=0)
    text = "id,outcome\nf004,ploughed\nf005,no activity\nf006,mown\nf007,Not grassland\nf008,Plowed"
    assert outcomes(project, sheet(tmp_path, text))["parts"]["risk"]["finds"] == sum(found)
    assert entered(project)["found"].tolist() == found
    assert entered(project)["outcome"]["f008"] == "ploughed"
    assert training_labels(project)["field_id"].tolist() == ["f005", "f006"]


@pytest.mark.parametrize(
    ("budget", "narrows"), [({"visits": 8}, True), ({"visits": 2, "holding_column": "farm"}, False)]
)
def test_the_range_is_said_to_narrow_only_where_it_does(project, budget, narrows):
    plan_id = plan(project, **budget, random_share="100%")["plan_id"]
    half = table(project, "plan")["field_id"][:4]
    record_outcomes(project, [Entry(plan_id, name, {"outcome": "grazed"}) for name in half])
    assert ("it narrows to" in outcomes(project).summary) == narrows


def test_a_sheet_goes_back_to_its_own_plan(project, plan_id, tmp_path):
    path = fill_in(project, tmp_path / "plan.csv")
    later = plan(project, visit="20%")["plan_id"]
    with pytest.raises(InputError, match=f"belongs to plan {plan_id}"):
        outcomes(project, path, plan_id=later)
    assert outcomes(project, path)["plan_id"] == plan_id
    path.write_text(path.read_text("utf-8").replace(plan_id, "elsewhere"), "utf-8")
    with pytest.raises(InputError, match="This project has no plan 'elsewhere'"):
        outcomes(project, path, plan_id=later)


def test_outcomes_become_labels_weighted_by_their_probability(project, plan_id, tmp_path):
    write_labels(project, ["mown"])
    outcomes(project, fill_in(project, tmp_path / "plan.csv"))
    labels = training_labels(project).set_index("field_id").loc[entered(project).index]
    assert labels["label"].tolist() == SEEN
    assert labels["weight"].tolist() == pytest.approx([0.1] * 8 + [4.6] * 2)


def test_a_second_plan_skips_visited_fields_and_counts_them(project, plan_id, tmp_path):
    outcomes(project, fill_in(project, tmp_path / "plan.csv"))
    visited = set(entered(project).index)
    plan(project, visit="100%")
    rest = table(project, "plan")["field_id"]
    assert len(rest) == 90 and visited.isdisjoint(rest)
    rate = outcomes(project, sheet(tmp_path, "id,outcome\n" + "".join(f"{name},grazed\n" for name in rest)))[
        "rate"
    ]
    assert (rate["low"], rate["high"]) == (0.05, 0.05)


def test_a_sheet_as_people_type_it(project, plan_id, tmp_path):
    text = (
        "Visits in week 27\n\nRank;Field ID;Outcome;Date;Comments\n"
        "1;7;No Activity;3.7.2023;Tall grass\n5;F004 ;cattle;;\n6;f005;;;Gate locked\n7;f006;Not visited;;\n"
        ";f999;mown;;\n"
    )
    with pytest.raises(InputError, match="'cattle'"):
        outcomes(project, sheet(tmp_path, text))
    notes = " ".join(outcomes(project, sheet(tmp_path, text), mapping=["cattle=grazed"]).notes)
    assert entered(project)["outcome"].to_dict() == {
        "007": "no activity",
        "f004": "grazed",
        "f006": "not visited",
    }
    assert entered(project).loc["007", ["visit_date", "note"]].tolist() == ["2023-07-03", "Tall grass"]
    assert all(name in notes for name in ("'007'", "'f005'", "'f999'"))
    assert "f006" not in set(training_labels(project)["field_id"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("field_id,status\nf004,suspect", "no column for the outcome"),
        ("field_id,outcome\nf004,", "No row has an outcome"),
        ("field_id,outcome\nf005,mown\nf004,mown\nf004,grazed", "Rows 3, 4 give different outcomes"),
        ("field_id,outcome,year\nf004,mown,2022", "differs from the season"),
        ("field_id,outcome,date\nf004,mown,01/07/2023", "--date-order"),
        ("field_id,outcome,date\nf005,mown,2023-07-01\nf004,mown,2090-07-01", "lies in the future"),
        ("field_id,outcome,date\nf004,mown,2013-07-01", "before the 2023 season"),
        ("field_id,outcome,plan_id\nf004,mown,other", "no plan 'other'"),
    ],
)
def test_a_doubtful_sheet_stores_nothing(project, plan_id, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        outcomes(project, sheet(tmp_path, text))
    assert entered(project).empty


def test_a_visit_date_entered_by_hand_may_not_lie_in_the_future(project, plan_id):
    with pytest.raises(InputError, match="'f004' is dated 01 July 2090, which lies in the future"):
        record_outcomes(project, [Entry(plan_id, "f004", {"outcome": "mown", "visit_date": "2090-07-01"})])
    assert entered(project).empty


def test_empty_cells_erase_nothing_and_a_correction_is_reported(project, plan_id, tmp_path):
    outcomes(
        project, sheet(tmp_path, "field_id,outcome,note\nf004,mown,Bales\nf005,mown,Bales\nf006,mown,Bales")
    )
    result = outcomes(project, sheet(tmp_path, "field_id,outcome,note\nf004,,\nf005,mown,\nf006,grazed,"))
    assert entered(project)[["outcome", "note"]].to_numpy().tolist() == [["mown", "Bales"]] * 2 + [
        ["grazed", ""]
    ]
    assert "replaces the earlier outcome of 'f006'" in result.notes[0]


def test_cells_of_one_row_saved_at_once_are_all_kept(project, plan_id):
    names = ["f004", "f005", "f006", "f007"]
    record_outcomes(project, [Entry(plan_id, name, {"outcome": "grazed"}) for name in names])
    cells = {"outcome": "mown", "note": "Bales", "inspector": "A", "visit_date": "2023-07-01"}
    edits = [[Entry(plan_id, name, dict([cell]))] for name in names for cell in cells.items()]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda edit: record_outcomes(Project.open(project.root), edit), edits))
    assert entered(project)[list(cells)].to_dict("records") == [cells] * 4


def test_emptying_a_row_takes_its_outcome_back_and_half_emptying_it_is_refused(project, plan_id):
    wrong = table(project, "plan")["field_id"][0]
    record_outcomes(project, [Entry(plan_id, wrong, {"outcome": "mown", "note": "hay"})])
    with pytest.raises(InputError, match="needs an outcome"):
        record_outcomes(project, [Entry(plan_id, wrong, {"outcome": ""})])
    record_outcomes(project, [Entry(plan_id, wrong, {"outcome": "", "note": ""})])
    assert entered(project).empty and training_labels(project).empty
