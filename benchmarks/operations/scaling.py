"""How five flows grow with their input and their workers, and what many small files cost.

silversmith keyphrases train DATA/keyphrases/inspec/train.jsonl.gz
silversmith retrieval train DATA/retrieval/scifact --head table --name table
python -m benchmarks.operations.scaling DATA WORK [synthesize] [mine] [vocab] [extract] [index] [files] [plot]

The inputs and the figures are kept in WORK: delete its *.json to measure again. Each run has a new process,
cluster and storage, and is timed once a small run has warmed them up.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import islice
from pathlib import Path
from statistics import median

from benchmarks.harness import own_home, peak_megabytes, show, timed
from benchmarks.operations import scaling_data

# The number of rows in one copy of each flow's input. For `mine`, one copy is all of ScisummNet.
ROWS = {"synthesize": 80, "mine": 6089, "vocab": 3000, "extract": 400, "index": 10_000}
FLOWS = {
    "synthesize": ("factcheck", "articles", {}),
    "mine": ("retrieval", "papers", {}),
    "vocab": ("retrieval", "papers", {}),
    "extract": ("keyphrases", "documents", {}),
    "index": ("retrieval", "corpus", {"model": "table"}),
}
# The machine's speed varies, so the runs at 10× alternate between one worker and two, this many times.
TURNS = 3
# These flows have single-worker steps that dominate at 10×, so their speed-up is also measured at 100×.
ALSO_ALONE_AT_100 = ("vocab", "index")
SMALL_FILES = 20_000


def made(folder, make):
    """Return a folder, first filling it with `make(folder)` if an earlier run has not done so."""
    if not folder.exists():
        (unfinished := folder.with_suffix(".part")).mkdir(parents=True, exist_ok=True)
        make(unfinished)
        unfinished.rename(folder)
    return folder


def inputs(data, work, name, copies):
    """Return the files of this many copies of a flow's input, and those of one more copy to warm up on."""

    def make(folder):
        if name == "mine":
            return scaling_data.write_cited_papers(data, 101, folder)
        rows = scaling_data.articles(data) if name == "synthesize" else scaling_data.abstracts(data)
        return scaling_data.write_copies(rows, ROWS[name], 101, folder)

    files = sorted(map(str, made(work / name, make).iterdir()))
    each = len(files) // 101
    return files[: copies * each], files[-each:]


def run(name, files, warm_up, workers):
    pipeline, field, options = FLOWS[name]
    with own_home(keep_home=True), tempfile.TemporaryDirectory() as scratch:
        from silversmith.infra.engine import cluster

        flows = import_module(f"silversmith.flows.{pipeline}")
        flow, config = getattr(flows, name), getattr(flows, f"{name.title()}Config")
        os.environ["SILVERSMITH_STORAGE"] = f"{scratch}/storage"
        with cluster.connect(workers) as client:
            os.environ["DASK_SCHEDULER_ADDRESS"] = client.scheduler.address
            flow(config(**{field: warm_up}, out=f"{scratch}/warm", **options))
            outcome, seconds = timed(flow, config(**{field: files}, out=f"{scratch}/out", **options))
            peak = max(map(peak_megabytes, client.run(os.getpid).values()))
        stored = sum(file.stat().st_size for file in Path(scratch, "storage").rglob("*"))
    stages = {stage["stage"]: (stage["seconds"], stage["rows_out"]) for stage in outcome.stages}
    return {
        "seconds": seconds,
        "worker": peak,
        "client": peak_megabytes(),
        "stored": stored,
        "stages": stages,
    }


def file_of(work, name, copies, workers, turn=0):
    return work / f"{name}-{copies}-{workers}-{turn}.json"


def curve(data, work, name):
    runs = [(1, 2, 0), *((10, workers, turn) for turn in range(TURNS) for workers in (2, 1)), (100, 2, 0)]
    if name in ALSO_ALONE_AT_100:
        runs.append((100, 1, 0))
    for copies, workers, turn in runs:
        if (file := file_of(work, name, copies, workers, turn)).exists():
            continue
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            figures = pool.submit(run, name, *inputs(data, work, name, copies), workers).result()
        file.write_text(json.dumps(figures))
        print(name, f"{copies}×, {workers} workers:", figures, flush=True)


def small_files(data, work):
    """Time whole commands on the same records in one file and in a file each, from a home that is not new."""
    lines = [json.dumps(row) + "\n" for row in islice(scaling_data.abstracts(data), SMALL_FILES)]
    folders = {
        "one file": made(work / "one", lambda to: (to / "all.jsonl").write_text("".join(lines))),
        f"{SMALL_FILES:,} files": made(
            work / "many", lambda to: [(to / f"{n:05}.json").write_text(line) for n, line in enumerate(lines)]
        ),
    }
    for command in (["retrieval", "vocab"], ["retrieval", "index", "--model", "bm25"]):
        for shown, folder in folders.items():
            with tempfile.TemporaryDirectory() as scratch:
                words = [
                    sys.executable,
                    "-m",
                    "silversmith",
                    *command,
                    folder,
                    "--out",
                    f"{scratch}/out",
                    "--json",
                ]
                environment = os.environ | {"SILVERSMITH_STORAGE": f"{scratch}/storage"}
                out, seconds = timed(
                    subprocess.check_output, words, env=environment, stderr=subprocess.DEVNULL
                )
            reading = json.loads(out)["stages"][0]["seconds"]
            print(f"{' '.join(command)}, {shown}: {seconds:.1f} s, of which {reading:.1f} s read", flush=True)


def kept(work, *run):
    return json.loads(file_of(work, *run).read_text())


def speed_ups(work, name):
    def ratio(copies, turn=0):
        one, two = (kept(work, name, copies, workers, turn)["seconds"] for workers in (1, 2))
        return one / two

    ratios = [ratio(10, turn) for turn in range(TURNS)]
    at_ten = f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f}) at 10×"
    return f"{at_ten}, {ratio(100):.2f} at 100×" if name in ALSO_ALONE_AT_100 else at_ten


def plot(work):
    """Write WORK/scaling.png, and print the table of results."""
    from matplotlib.figure import Figure

    figure, table = Figure((10, 3.1), layout="constrained"), []
    titles = ("Milliseconds a row, on two workers", "A worker's peak, MB", "The client's peak, MB")
    panels = figure.subplots(1, 3)
    for name, rows in ROWS.items():
        runs = [kept(work, name, copies, 2) for copies in (1, 10, 100)]
        times = [
            1000 * entry["seconds"] / (rows * copies)
            for entry, copies in zip(runs, (1, 10, 100), strict=True)
        ]
        lines = times, [entry["worker"] for entry in runs], [entry["client"] for entry in runs]
        for panel, values in zip(panels, lines, strict=True):
            panel.plot(["1×", "10×", "100×"], values, marker="o", label=name)
        cells = [
            " / ".join(f"{value:.3g}" if value < 100 else f"{value:.0f}" for value in entry)
            for entry in lines
        ]
        seconds = " / ".join(f"{entry['seconds']:.1f}" for entry in runs)
        table.append([name, f"{100 * rows:,}", seconds, *cells, speed_ups(work, name)])
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(title, fontsize=10)
        panel.set(**{"yscale": "log"} if panel is panels[0] else {"ylim": (0, 1.15 * panel.get_ylim()[1])})
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(work / "scaling.png", dpi=110)
    show("Scaling", ["Flow", "Rows at 100×", "Seconds", *titles, "Two workers against one"], table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=[*FLOWS, "files", "plot"])
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part == "files":
            small_files(arguments.data, arguments.work)
        elif part == "plot":
            plot(arguments.work)
        else:
            curve(arguments.data, arguments.work, part)
