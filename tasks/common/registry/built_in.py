"""The built-in models, which answer under a pipeline's own name until that name has a champion.

A built-in model is an ordinary model folder. The pipeline's recipe writes it from pinned pretrained weights
on first use, and it is then kept in SILVERSMITH_HOME.
"""

import shutil
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.engine.keys import code_of
from silversmith.infra.terminal import say
from silversmith.pipelines import BUILT_IN_RECIPES
from silversmith.tasks.common.registry.names import BUILT_IN, built_in_reference


class BuiltInUnavailable(SilversmithError):
    """A built-in model is not in the home yet, and could not be downloaded or written."""


def pipeline_of(reference: str) -> str | None:
    """Return "factcheck" for `factcheck@built-in`, and None for a reference to any other model."""
    wanted = reference.removeprefix("models:/")
    return next((pipeline for pipeline in BUILT_IN_RECIPES if wanted == built_in_reference(pipeline)), None)


def folder_name(pipeline: str) -> str:
    """Return the name of the built-in model's folder, which has a hash of the code that writes the model.

    That code includes the pinned revisions, so a change to the recipe or to a revision gives a new folder.
    """
    modules, _ = code_of([BUILT_IN_RECIPES[pipeline].partition(":")[0]])
    return f"{pipeline}-{fingerprint(sorted(modules.items()))}"


def is_written(pipeline: str) -> bool:
    """Return whether the pipeline's built-in model is in the home, so that using it needs no download."""
    return (settings.home() / BUILT_IN / folder_name(pipeline)).exists()


def _write(pipeline: str, scratch: Path) -> Path:
    """Write the built-in model under `scratch`, and return its folder. Those of other recipes are removed."""
    say(f"Preparing the built-in {pipeline} model. Its weights are downloaded once.", stderr=True)
    (folder := scratch / pipeline).mkdir()
    try:
        resolve_name(BUILT_IN_RECIPES[pipeline])(folder)
    except (SilversmithError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise BuiltInUnavailable(
            f"Could not prepare the built-in {pipeline} model. {cause}\n"
            "Check the connection to huggingface.co and the free disk space. Or, on a machine that is "
            f"connected, run `silversmith models export {pipeline}@{BUILT_IN} --out FOLDER`, and give that "
            "folder as the model."
        ) from error
    for outdated in scratch.parent.glob(f"{pipeline}-*"):
        shutil.rmtree(outdated, ignore_errors=True)
    return folder


def folder_of(pipeline: str) -> Path:
    """Return the folder of the pipeline's built-in model, and write it first if it is missing."""
    return settings.cached_folder(BUILT_IN, folder_name(pipeline), partial(_write, pipeline))
