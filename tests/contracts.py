"""An import-linter contract: no pipeline imports another, and no shared module imports one."""

import re

from importlinter import Contract, ContractCheck, output

from silversmith.pipelines import PIPELINES


def pipeline_of(module):
    return next((part for part in re.split(r"[._]", module) if part in PIPELINES), None)


class PipelinesApart(Contract):
    def check(self, graph, verbose):
        crossings = [
            f"{importer} -> {imported}"
            for importer in sorted(graph.modules)
            if importer.startswith("silversmith.")
            for imported in graph.find_modules_directly_imported_by(importer)
            if pipeline_of(imported) not in (None, pipeline_of(importer))
        ]
        return ContractCheck(kept=not crossings, metadata={"crossings": crossings})

    def render_broken_contract(self, check):
        for crossing in check.metadata["crossings"]:
            output.print_error(crossing)
