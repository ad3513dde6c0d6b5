"""Check and time the `paper` networks on a GPU, beside plain transformers loops.

python benchmarks/gpu.py [--small] [--check-only] [NETWORK ...]

It needs only torch, transformers and accelerate, and no network or data: weights and texts are random.
Without a GPU, the CPU's bfloat16 stands in for one, which shows only that the code works.
"""

import argparse
import copy
import gc
import os
import random
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

os.environ["HF_HUB_OFFLINE"] = "1"
sys.path.insert(0, str(Path(__file__).parents[1]))

import torch
import transformers
from torch.nn import functional

from silversmith.models.factcheck.factcc.translator import generate
from silversmith.models.factcheck.network import factccx as factcc
from silversmith.models.factcheck.network.inference import judge
from silversmith.models.factcheck.network.segments import CLAIM, SOURCE
from silversmith.models.keyphrases.inspect.network import InspectArchitecture, InspectNetwork
from silversmith.models.nn import inference, threads
from silversmith.models.nn.batching import padded
from silversmith.models.nn.pretrained import half_type
from silversmith.models.retrieval.casper.losses import ContrastiveLoss, LossWeights, MaskedLanguageLoss
from silversmith.models.retrieval.casper.network import CasperArchitecture, build_network
from silversmith.models.training.objective import Objective
from silversmith.models.training.optimizer_step import Stepper, accelerator_for

PLAIN_BATCH, CHECKED_ROWS = 32, 4
# Half precision keeps two or three digits, and a wrong result is off by far more.
MOST_ERROR, LEAST_COSINE = 0.05, 0.98
# Our loops get the same threads as the plain ones, whatever else is running.
threads._MONITOR.free_cores = os.cpu_count


@dataclass(frozen=True)
class Case:
    """One network to check and time, with the plain transformers model that it is compared with.

    `infer(rows)` returns a tensor with one row for each input. The `plain_*` functions take `plain` and a
    batch.
    """

    network: Any
    rows: list[Any]
    plain: Any
    objective: Objective | None = None
    batch_size: int = 0
    plain_loss: Callable[[Any, list[Any]], torch.Tensor] | None = None
    infer: Callable[[list[Any]], torch.Tensor] | None = None
    plain_infer: Callable[[Any, list[Any]], torch.Tensor] | None = None


def sized(small, full, tiny):
    return tiny if small else full


def text(longest, pieces):
    return [random.randrange(5, pieces) for _ in range(random.randint(longest // 3, longest))]


def inputs(model, sequences):
    ids, mask = padded(sequences, model.config.pad_token_id)
    return {"input_ids": ids.to(model.device), "attention_mask": mask.to(model.device)}


def classifying(model, rows, name):
    labels = torch.arange(len(rows), device=model.device) % 2
    return model(**inputs(model, [row[name] for row in rows]), labels=labels).loss


def bert_sizes(small):
    tiny = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    return sized(small, {}, tiny)


def factcheck(small, count):
    """FactCCX on bert-base-uncased: 512 tokens, batch 12."""
    config = transformers.BertConfig(id2label={0: "not_entailment", 1: "entailment"}, **bert_sizes(small))
    plain = transformers.BertForSequenceClassification(config)
    network = factcc.FactCCX(copy.deepcopy(plain), factcc.Additions(pointer_weight=0.1))
    rows = [
        {
            "input_ids": (ids := text(sized(small, 512, 48), config.vocab_size)),
            "sides": [SOURCE] * (len(ids) - 8) + [CLAIM] * 8,
            "matches": [0] * len(ids),
            "pointers": [1, 4, *([factcc.NO_TARGET] * 2 if number % 2 else [len(ids) - 3, len(ids) - 2])],
            **{"consistent": bool(number % 2), "contradicted": factcc.NO_TARGET, "gain": 1.0, "offset": 0.0},
        }
        for number in range(count)
    ]
    return Case(
        network,
        rows,
        plain,
        Objective(network, factcc.collate, float, network.heads()),
        12,
        lambda model, some: classifying(model, some, "input_ids"),
        lambda some: torch.tensor([one.odds for one in judge(network, some)]),
        lambda model, some: model(**inputs(model, [row["input_ids"] for row in some])).logits,
    )


def keyphrases(small, count):
    """INSPECT on roberta-base: 512 tokens, 75 topics, batch 8."""
    config = transformers.RobertaConfig(max_position_embeddings=514, type_vocab_size=1, **bert_sizes(small))
    plain = transformers.RobertaForSequenceClassification(config)
    network = InspectNetwork(
        copy.deepcopy(plain.roberta), InspectArchitecture(75, True, "random", "sum", 0.5)
    )
    texts = [text(sized(small, 512, 48), config.vocab_size) for _ in range(count)]
    rows = [
        {"ids": ids, "pieces": [(at, at + 3) for at in range(1, len(ids) - 3, 5)], "topics": [len(ids) % 75]}
        for ids in texts
    ]
    return Case(
        network,
        rows,
        plain,
        Objective(network, network.collate, float, [network.head]),
        8,
        lambda model, some: classifying(model, some, "ids"),
        lambda some: torch.stack([torch.from_numpy(local[0]) for *_, local in network.predict(some)]).logit(),
        lambda model, some: model(**inputs(model, [row["ids"] for row in some])).logits,
    )


def casper_parts(small):
    """DistilBERT with 30,000 phrases. The plain model has them as further tokens, as the paper does."""
    sizes = sized(small, {}, {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64, "vocab_size": 501})
    config, phrases = transformers.DistilBertConfig(**sizes), sized(small, 30_000, 300)
    architecture = CasperArchitecture("mlm", True, "sum", sized(small, 256, 32))
    network = build_network(transformers.DistilBertForMaskedLM(config), phrases, architecture)
    torch.nn.init.normal_(network.phrases, std=config.initializer_range)
    # Without a negative bias, half of all logits would be positive, and scores would be in the millions.
    network.head["bias"].data.fill_(-2 * config.initializer_range * config.dim**0.5)
    network.scale.fill_(sized(small, 0.1, 1))
    whole = transformers.DistilBertConfig(**sizes | {"vocab_size": config.vocab_size + phrases})
    return network, transformers.DistilBertForMaskedLM(whole), architecture.max_length


def splade(model, sequences):
    given = inputs(model, sequences)
    return (model(**given).logits.relu().log1p() * given["attention_mask"][..., None]).amax(1)


def casper(small, count):
    """CASPER's ranking loss: 256 tokens, batch 16."""
    network, plain, longest = casper_parts(small)
    lengths = {"query": longest // 4, "positive": longest, "negative": longest}
    rows = [
        {role: text(most, plain.config.vocab_size) for role, most in lengths.items()} for _ in range(count)
    ]
    loss = ContrastiveLoss(network, LossWeights(1, 2, 3e-4, 1e-4))

    def plain_loss(model, some):
        queries, *documents = (splade(model, [row[role] for row in some]) for role in lengths)
        scores = queries @ torch.cat(documents).T
        return functional.cross_entropy(scores, torch.arange(len(some), device=model.device))

    def infer(some):
        with torch.no_grad():
            vectors = network.encode_batches(
                [row["positive"] for row in some], network.tables(), lambda one: one
            )
        return torch.stack(vectors)

    objective = Objective(loss, loss.collate, float, [network.head], contrast=loss.loss)
    return Case(
        loss,
        rows,
        plain,
        objective,
        16,
        plain_loss,
        infer,
        lambda model, some: splade(model, [row["positive"] for row in some]),
    )


def pretraining(small, count):
    """CASPER's masked-language training: 256 tokens, batch 64."""
    network, plain, longest = casper_parts(small)
    loss = MaskedLanguageLoss(network, SimpleNamespace(mask_token_id=4, all_special_ids=[0, 4]))

    def plain_loss(model, some):
        batch = {name: tensor.to(model.device) for name, tensor in loss.collate(some).items()}
        return model(batch["ids"], batch["mask"], labels=batch["truth"].where(batch["chosen"], -100)).loss

    rows = [{"ids": text(longest, plain.config.vocab_size)} for _ in range(count)]
    return Case(loss, rows, plain, Objective(loss, loss.collate, float, [network.head]), 64, plain_loss)


def translation(small, count):
    """A Marian model of opus-mt's size. Random weights never end a sentence, so each runs to its limit."""
    width, layers = sized(small, (512, 6), (32, 1))
    sizes = {"layers": layers, "attention_heads": 8, "ffn_dim": 4 * width}
    config = transformers.MarianConfig(
        d_model=width,
        vocab_size=(pieces := sized(small, 59_514, 500)),
        pad_token_id=pieces - 1,
        decoder_start_token_id=pieces - 1,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
    )
    network = transformers.MarianMTModel(config)

    def infer(some):
        """Return the first token's logits, since one different token would change all later ones."""
        firsts = []

        def keep_first(layer, given, logits):
            firsts[:] = firsts or [logits[:, 0, :64].clone()]

        with network.lm_head.register_forward_hook(keep_first):
            generate(network, some, config.pad_token_id)
        return firsts[0].float().cpu()

    def plain_infer(model, some):
        return model.generate(**inputs(model, some), max_new_tokens=2 * max(map(len, some)) + 10, num_beams=1)

    rows = [text(sized(small, 48, 6), pieces - 1) for _ in range(count)]
    return Case(network, rows, copy.deepcopy(network), infer=infer, plain_infer=plain_infer)


CASES = {one.__name__: one for one in (factcheck, keyphrases, casper, pretraining, translation)}


def gradient(objective, rows, device):
    """Return the loss and its flattened gradient, without dropout, at the precision of inference."""
    torch.manual_seed(0)
    network = objective.network.eval()
    with inference.half_precision(device):
        output = network({name: tensor.to(device) for name, tensor in objective.collate(rows).items()})
    (loss := objective.contrast(output, 1.0) if objective.contrast else output).backward()
    slopes = torch.cat([one.grad.flatten().cpu() for one in network.parameters() if one.grad is not None])
    network.zero_grad()
    return loss.item(), slopes.double()


def results(case, device):
    case.network.to(device).eval()
    rows = case.rows[:CHECKED_ROWS]
    return case.infer and case.infer(rows), case.objective and gradient(case.objective, rows, device)


def agreement(ours, reference):
    """Compare a device's results with the CPU's. Return a line to print, and whether they agree."""
    errors, cosine = {}, 1.0
    if ours[0] is not None:
        errors["outputs"] = float((ours[0] - reference[0]).norm() / reference[0].norm())
    if ours[1] is not None:
        errors["loss"] = abs(ours[1][0] / reference[1][0] - 1)
        cosine = float(functional.cosine_similarity(ours[1][1], reference[1][1], dim=0))
    shown = [f"{name} off by {error:.2%}" for name, error in errors.items()]
    shown += [f"gradients' cosine {cosine:.4f}"] * (ours[1] is not None)
    return ", ".join(shown), all(error < MOST_ERROR for error in errors.values()) and cosine > LEAST_COSINE


def measured(work, device, seconds):
    """Time `work()`, which returns how many rows it processed, and describe the rate and the peak memory."""
    gc.collect()
    if device.type == "cuda":
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    try:
        work()
        rows, started = 0, time.perf_counter()
        while not rows or time.perf_counter() - started < seconds:
            rows += work()
            torch.get_device_module(device).synchronize()
    except torch.OutOfMemoryError:
        return "out of memory"
    memory = f" in {torch.cuda.max_memory_allocated() / 1e9:.1f} GB" if device.type == "cuda" else ""
    return f"{rows / (time.perf_counter() - started):,.0f} a second{memory}"


def batches(rows, size):
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def our_training(case, device):
    rates = {"learning_rate": 2e-5, "head_learning_rate": 2e-5}
    schedule = SimpleNamespace(seed=0, bfloat16=False, **rates)
    stepper = Stepper(accelerator_for(device), case.objective, schedule, splits=1)
    coming = enumerate(cycle(batches(case.rows, case.batch_size)))

    def work():
        number, rows = next(coming)
        stepper.step([rows], number, progress=0.5, factor=1.0)
        return len(rows)

    return work


def plain_training(case):
    optimizer = torch.optim.AdamW(case.plain.train().parameters(), 2e-5)
    coming = cycle(batches(case.rows, case.batch_size))

    def work():
        case.plain_loss(case.plain, rows := next(coming)).backward()
        torch.nn.utils.clip_grad_norm_(case.plain.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return len(rows)

    return work


@torch.no_grad()
def plain_inference(case):
    return sum(
        len(case.plain_infer(case.plain.eval(), rows).cpu()) for rows in batches(case.rows, PLAIN_BATCH)
    )


def our_inference(case):
    case.infer(case.rows)
    return len(case.rows)


def run(name, small, device, check_only):
    random.seed(0)
    torch.manual_seed(0)
    case, seconds = CASES[name](small, sized(small, 1536, 64)), sized(small, 5, 0)
    reference = results(case, torch.device("cpu"))
    with ExitStack() as stack:
        if device.type == "cpu":
            stack.enter_context(patch.object(inference, "is_gpu", lambda device: True))
        shown, agrees = agreement(results(case, device), reference)
    print(f"{name}: {'agrees' if agrees else 'DISAGREES'} with the CPU's float32: {shown}", flush=True)
    if check_only:
        return agrees
    figures = {}
    if case.infer:
        figures["inference"] = [measured(lambda: our_inference(case), device, seconds)]
    if case.objective:
        figures["training"] = [measured(our_training(case, device), device, seconds)]
    case.network.cpu()
    case.plain.to(device)
    if case.infer:
        figures["inference"].append(measured(lambda: plain_inference(case), device, seconds))
    if case.objective:
        figures["training"].append(measured(plain_training(case), device, seconds))
    for work, (ours, plain) in figures.items():
        print(f"  {work}: {ours}; a plain loop in float32: {plain}", flush=True)
    return agrees


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("networks", nargs="*", metavar="NETWORK", help=", ".join(CASES))
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--check-only", action="store_true", help="Time nothing. This needs no GPU.")
    arguments = parser.parse_args()
    if unknown := set(arguments.networks) - CASES.keys():
        parser.error(f"There is no network {min(unknown)}. Choose among {', '.join(CASES)}.")
    if not (torch.cuda.is_available() or arguments.small or arguments.check_only):
        parser.error("torch finds no GPU. Give --small or --check-only to try the code on the CPU.")
    transformers.logging.set_verbosity_error()
    chosen = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    card = torch.cuda.get_device_name() if chosen.type == "cuda" else "The CPU"
    print(f"{card}, {half_type(chosen)}, torch {torch.__version__}, transformers {transformers.__version__}")
    agreed = [
        run(name, arguments.small, chosen, arguments.check_only) for name in arguments.networks or CASES
    ]
    sys.exit(not all(agreed))
