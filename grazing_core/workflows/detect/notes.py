"""What `detect` says about a verdicts run."""

import pandas as pd

from grazing_core import labels
from grazing_core.project.folder import Project
from grazing_core.project.runs import Run
from grazing_core.result import Result
from grazing_core.workflows.detect.models import NAMES

# Above this share of field-seasons without a verdict, the commonest reason is worth a note.
MANY_UNASSESSED = 0.1


def describe(project: Project, run: Run, year: int | None) -> Result:
    summary = run.summary
    years = [year] if year else summary["years"]
    totals = pd.DataFrame([summary["counts"][str(one)] for one in years]).sum()
    found = ", ".join(f"{totals[status]:,} {status}" for status in labels.STATUSES)
    seasons = " to ".join(dict.fromkeys(project.season.name(one) for one in (years[0], years[-1])))
    required = " Grazing is required." if summary["target"] != labels.NO_ACTIVITY else ""
    sentence = (
        f"Judged {totals.sum():,} field-seasons ({seasons}) with {NAMES[summary['model']]}: {found}. "
        f"The threshold assumes that {summary['prevalence'] * 100:g}% of fields are unused.{required}"
    )
    notes = _caveats(project, run)
    if totals[labels.NOT_ASSESSABLE] > MANY_UNASSESSED * totals.sum():
        notes.append(_commonest_problem(run, years))
    return Result(sentence, {**summary, "run": run.id, "statuses": totals.to_dict()}, notes)


def _caveats(project: Project, run: Run) -> list[str]:
    summary = run.summary
    caveats = {
        "These results come from simulated data.": project.simulated,
        f"The season in progress is ranked provisionally, on dates up to {summary['as_of']}.": summary[
            "as_of"
        ],
        "The starter model has not been validated here. Labels or visit outcomes let `grazing train` check "
        "it and improve on it.": not summary["validated_here"],
        "The starter model was trained on some of these very sites, so its verdicts here are no evidence of "
        "its accuracy.": summary["seen_in_training"],
    }
    return [caveat for caveat, applies in caveats.items() if applies]


def _commonest_problem(run: Run, years: list[int]) -> str:
    chosen = [("status", "==", labels.NOT_ASSESSABLE), ("year", "in", years)]
    reasons = run.table("verdicts", ["reason"], chosen)["reason"].value_counts()
    kinds = reasons.groupby(reasons.index.str.replace(r"\d+", "", regex=True))
    kind = kinds.sum().idxmax()
    return (
        f"{kinds.sum()[kind]:,} field-seasons have no verdict for a reason like this: {kinds.idxmax()[kind]}"
    )
