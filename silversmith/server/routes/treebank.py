"""The HTTP route that finds annotation errors in treebank sentences."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from silversmith.models.treebank.columns import ENTITIES, ROLES
from silversmith.models.treebank.findings import Finding
from silversmith.server.batching import Work
from silversmith.server.routes.replies import ModelReply, ModelRequest, ask, reply

router = APIRouter(tags=["treebank"])

_EXAMPLE = "1\tAda\tAda\tPROPN\t_\t_\t2\tnsubj\t_\tNER=B-PER\n2\tsings\tsing\tVERB\t_\t_\t0\troot\t_\t_\n"


class AuditOne(ModelRequest):
    text: str = Field(
        description="Annotated sentences, in any format of the model's column.", examples=[_EXAMPLE]
    )
    tag_names: tuple[str, ...] = Field((), description="The entity tags, where the text has their numbers.")


@dataclass(frozen=True)
class Audited(ModelReply):
    findings: list[Finding]


def _findings(auditor: Any, texts: list[str], tag_names: tuple[str, ...]) -> list[list[Finding]]:
    """Find the likely annotation errors in each text.

    Each text is audited separately. A named entity's error score depends on the sentences around it, so in a
    shared batch one client's text could change another client's results.
    """
    return [auditor.audit(text, tag_names) for text in texts]


def warm_up(auditor: Any) -> None:
    """Audit a sample sentence, so that the first request is not slow.

    Models for named entities or semantic roles are skipped, because the sample has no such annotation.
    """
    if auditor.column not in (ENTITIES, ROLES):
        auditor.audit(_EXAMPLE)


@router.post("/v1/audit", response_model=Audited)
async def audit(body: AuditOne, request: Request) -> Response:
    """Find likely annotation errors in annotated sentences, most likely first, each with a suggested fix."""
    work = Work(_findings, (body.tag_names,))
    (findings,), origin = await ask(request, "treebank", body.model, work, [body.text])
    return reply(origin, findings=findings)
