from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.inspections import field_ids, write_verdicts

from grazing_core import InputError, review, table


def verdict(project, field_id):
    return table(project, "verdicts").set_index("field_id").loc[field_id]


def test_an_override_keeps_who_when_and_why_through_a_new_detection_run(project):
    review(project, "007", "ok", note="'); DROP TABLE reviews; --", reviewer="Reviewer A")
    write_verdicts(project, np.linspace(0.99, 0.1, 100))
    row = verdict(project, "007")
    assert (row["status"], row["model_status"], row["risk"]) == ("ok", "suspect", 0.99)
    assert (row["reviewed_by"], row["review_note"]) == ("Reviewer A", "'); DROP TABLE reviews; --")
    assert row["reviewed_at"].endswith("+00:00")
    assert verdict(project, "=1+1")["reviewed_by"] == ""


def test_a_withdrawn_review_gives_the_verdict_back_and_stays_in_the_history(project):
    review(project, "007", "ok", note="Sheep", reviewer="A")
    review(project, "007", "withdraw", reviewer="B")
    assert verdict(project, "007")["status"] == "suspect"
    assert table(project, "reviews")["reviewer"].tolist() == ["A", "B"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"decision": "ok"}, "needs a note"),
        ({"decision": "fine"}, "Choose one of"),
        ({"field_id": "7"}, "no verdict on field '7'"),
        ({"reviewer": " "}, "Give your name"),
    ],
)
def test_an_incomplete_review_is_refused(project, arguments, message):
    with pytest.raises(InputError, match=message):
        review(project, **{"field_id": "007", "decision": "confirm", "reviewer": "A"} | arguments)
    assert table(project, "reviews").empty


def test_reviews_saved_at_once_are_all_kept(project):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: review(project.root, name, "confirm", reviewer="A"), field_ids(24)))
    assert set(table(project, "reviews")["field_id"]) == set(field_ids(24))
