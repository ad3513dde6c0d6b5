"""The treebank flow: annotation error detection by cross-validation (Choi et al. 2020)."""

from dataclasses import asdict

from silversmith.flows.configs.treebank import AuditConfig
from silversmith.flows.runtime.outcome import Outcome, finish, with_next_command
from silversmith.flows.runtime.session import is_deployed, pipeline_flow
from silversmith.infra.engine import Device, Folder, Shards
from silversmith.infra.tracking.registry import check_name
from silversmith.models.nn.pretrained import Pretrained
from silversmith.models.treebank.detectors.encoder_context import pooling_for
from silversmith.tasks.common.registry import run_outputs
from silversmith.tasks.common.registry.lookup import resolve_model, share_model
from silversmith.tasks.common.registry.registration import register
from silversmith.tasks.common.training.hub_revisions import pin_encoder
from silversmith.tasks.treebank.audit import options, output, ranking
from silversmith.tasks.treebank.config import NO_ENCODER
from silversmith.tasks.treebank.data import treebanks
from silversmith.tasks.treebank.data.predictions import count_matches
from silversmith.tasks.treebank.evaluate.report import audit_report, describe_origin
from silversmith.tasks.treebank.evaluate.version_comparison import comparison
from silversmith.tasks.treebank.review.decisions import read_decisions
from silversmith.tasks.treebank.train import cross_validation, embeddings

__all__ = ["AuditConfig", "audit"]


def _predict_out_of_fold(
    words: Shards, column: str, encoder: Pretrained | None, config: AuditConfig, device: Device
) -> tuple[Shards, Folder]:
    """Predict each word's annotation by cross-validation, with models that never saw the word's sentence.

    `column` names the annotation, such as "upos". Return the predictions, and the folder of a trained model
    for the caller to register.
    """
    lexicon = embeddings.embed(words, column, config.vector_size, config.seed)
    pooling, states = pooling_for(column), None
    if encoder:
        states = embeddings.encode(words, embeddings.cut_encoder(encoder, pooling), pooling, device)
    data = cross_validation.TrainingData(words, column, lexicon, states)
    return cross_validation.cross_validate(data, config, config, device)


@pipeline_flow("treebank")
def audit(config: AuditConfig) -> Outcome:
    """Rank a treebank's words by how likely they are to be wrongly annotated, for review.

    The sentences are split into folds, and each fold is predicted by models that were trained on the other
    folds. The more strongly these predictions contradict a word's annotation, the higher the word ranks.

    Args:
        config: The files to audit, the folder to write to, and the method's settings.

    Returns:
        The run's metrics, its report and the registered model. The ranked list of likely errors, and an HTML
        page for reviewing them, are written to `config.out`.

    Example:
        >>> from silversmith.flows.treebank import AuditConfig, audit
        >>> config = AuditConfig(files=["train.conllu"], out="audit", profile="quick", name="my-treebank")
        >>> outcome = audit(config)
        >>> outcome.model.name, outcome.metrics["candidates"] > 0
        ('my-treebank', True)
    """
    # Look up the models, and read the reviewer's decisions from any earlier audit. This comes first, so that
    # a wrong model name or an invalid file is reported before the slow steps.
    reference = resolve_model(config.model)[0] if config.model else None
    given_model = share_model(reference, "treebank") if reference else None
    if not given_model:
        check_name(config.name)
    encoder = None if given_model or config.encoder == NO_ENCODER else pin_encoder(config.encoder)
    rules = options.rules_for(config, config.column, bool(encoder), given_model)
    decisions = [decision for decision in read_decisions(config.decisions) if decision.column == rules.column]
    device = options.device_for(config.device, bool(encoder), given_model)

    # 1. Read the treebank, and the output of the user's own parser or tagger.
    treebank = treebanks.read(config.files, rules.column, config, config.max_rejects)
    predictions, predicted_words = None, None
    if config.predictions:
        read_predictions = treebanks.read.named("read predictions")
        predictions = read_predictions(config.predictions, rules.column, config, config.max_rejects).words
        predicted_words = count_matches(treebank.words, predictions)

    # 2. Predict each word's annotation, with the model that the user named, or else by cross-validation.
    if given_model:
        probabilities, model = cross_validation.score(treebank.words, given_model, device), None
    else:
        probabilities, model = _predict_out_of_fold(treebank.words, rules.column, encoder, config, device)

    # 3. Rank the words by how strongly the predictions contradict their annotation.
    ranked = ranking.rank(probabilities, treebank, predictions, decisions, rules, config)

    # 4. Register the model, and write the output files. Registering comes first, because the HTML page for
    # reviewers shows the new version's number.
    is_by_run = is_deployed() if config.by_run is None else config.by_run
    out = run_outputs.new_run_folder(config.out) if is_by_run else config.out
    registered = None
    if model:
        against_champion = comparison(treebank.words, rules.column, device)
        registered = register(model, {"rules": asdict(rules)}, against_champion, ranked.summary.metrics)
        reference = f"models:/{registered.reference}"
    origin = describe_origin(str(reference), is_trained_here=bool(registered))
    output.publish(ranked.files, out, origin)
    if is_by_run:
        run_outputs.follow_champion(out, registered)

    report = audit_report(ranked.summary, treebank, predicted_words, out, origin)
    command = ("treebank", "apply", *config.files, "--decisions", "decisions.jsonl", "--out", "fixed")
    return finish(
        with_next_command(report, "To apply the decisions that you export there", *command), registered
    )
