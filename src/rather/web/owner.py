"""The owner's controls, and the dashboard's data."""

from dataclasses import asdict
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Body, Depends

from rather.errors import RatherError
from rather.feedback.agreement import habits, overall_alpha
from rather.feedback.records import OWNER
from rather.feedback.store import Store
from rather.runs.files import read_json
from rather.runs.metrics import read_metrics
from rather.web.rating import QueryId, film_url
from rather.web.site import ThisSite, owner

POINTS = 200  # in the curve of labels over time

router = APIRouter(prefix="/owner", tags=["owner"], dependencies=[Depends(owner)])
Name = Annotated[str, Body(embed=True)]
Flag = Annotated[bool, Body(embed=True)]


@router.post("/done", status_code=204)
def done(site: ThisSite) -> None:
    """No more answers are coming, so training goes on to its end."""
    site.store.done = True


@router.post("/invites")
def invite(name: Name, site: ThisSite) -> dict[str, str]:
    """A link for a rater. It cannot be shown again, but the same name can be given another."""
    token = site.store.roster.invite(name)
    return {"token": token, "link": f"{site.address.public_origin or ''}/?token={token}"}


@router.post("/revocations", status_code=204)
def revoke(name: Name, site: ThisSite) -> None:
    """Ends a rater's links. Their answers stay."""
    if name == OWNER:
        raise RatherError("The owner's own link cannot be revoked.")
    site.store.roster.revoke(name)


@router.put("/exclusions", status_code=204)
def exclude(name: Name, excluded: Flag, site: ThisSite) -> None:
    """Leaves a rater's answers out of training, or takes them back in."""
    site.store.roster.exclude(name, excluded)


@router.put("/gold/{query}", status_code=204)
def mark_gold(query: QueryId, gold: Flag, site: ThisSite) -> None:
    """Puts a query that the owner has answered to every rater, as a check."""
    site.store.set_gold(query, gold)


@router.get("/dashboard")
def dashboard(site: ThisSite) -> dict[str, Any]:
    folder, store = site.folder, site.store
    model = read_json(folder.insights) if folder.insights.exists() else {}
    for clip in (clip for clips in model.get("clips", {}).values() for clip in clips):
        filmed = folder.film(clip["item"]).is_file()
        clip |= store.view(clip["item"]) | {"film": film_url(clip["item"]) if filmed else None}
    answers, reliability = _about_answers(store, store.revision), model.pop("raters", {})
    return {
        "metrics": read_metrics(folder.path),
        "model": model or None,
        "films": [{"step": step, "film": film_url(name)} for step, name in folder.agent_films().items()],
        "labels_over_time": answers["over_time"],
        "alpha": answers["alpha"],
        "raters": [
            asdict(rater) | answers["habits"].get(rater.name, {}) | reliability.get(rater.name, {})
            for rater in store.roster.all()
        ],
    }


@lru_cache(maxsize=1)
def _about_answers(store: Store, revision: int) -> dict[str, Any]:
    labels, excluded = store.labels(), {rater.name for rater in store.roster.all() if rater.excluded}
    sampled = np.linspace(0, len(labels) - 1, min(len(labels), POINTS), dtype=int).tolist()
    return {
        "over_time": [{"seconds": labels[n].time - labels[0].time, "labels": n + 1} for n in sampled],
        "alpha": overall_alpha(label for label in labels if label.rater not in excluded),
        "habits": {name: asdict(each) for name, each in habits(labels).items()},
    }
