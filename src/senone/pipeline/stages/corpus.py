"""The corpus that a recipe asks for. Nothing here loads JAX."""

import logging
from dataclasses import replace
from pathlib import Path

from senone.core.errors import Faults, InputError, first_few
from senone.core.progress import SILENT, Progress
from senone.core.resources import RECIPES
from senone.corpora.corpus import Corpus, Utterance, phones_of
from senone.corpora.label_edit import LabelEditor
from senone.corpora.load import load_corpus
from senone.pipeline.runs.folder import has_format_1_features
from senone.pipeline.settings import DiscreteExperiment, Experiment

logger = logging.getLogger(__name__)


def corpus_of(recipe: Experiment, progress: Progress = SILENT, faults: Faults | None = None) -> Corpus:
    """Load the recipe's corpus, with the labels that its `labelScript` makes, if it has one."""
    corpus = load_corpus(recipe.corpus, progress, faults)
    if isinstance(recipe, DiscreteExperiment) and recipe.label_script and not (faults and faults.errors):
        return _relabelled(corpus, recipe.label_script)
    return corpus


def corpus_of_run(recipe: Experiment, folder: Path, progress: Progress) -> Corpus:
    """Load the corpus so that its features are made as the run in `folder` made them."""
    return replace(corpus_of(recipe, progress), has_format_1_features=has_format_1_features(folder))


def announce(corpus: Corpus) -> None:
    sizes = ", ".join(f"{len(utterances):,} {split}" for split, utterances in corpus.splits.items())
    logger.info("Corpus: %s; %s utterances", corpus.name, sizes)
    for remark in corpus.remarks:
        logger.info("%s", remark)


def _relabelled(corpus: Corpus, script_name: str) -> Corpus:
    shipped = {file.stem: file for file in RECIPES.glob("htk/*.led")}
    script = shipped.get(script_name) or Path(script_name).expanduser()
    editor = LabelEditor.read(script)

    def edited(utterances: tuple[Utterance, ...]) -> tuple[Utterance, ...]:
        return tuple(replace(each, segments=editor.edit(each.segments), unfolded=()) for each in utterances)

    corpus = replace(corpus, train=edited(corpus.train), dev=edited(corpus.dev), test=edited(corpus.test))
    if emptied := [utterance.key for utterance in corpus.utterances if not utterance.segments]:
        raise InputError(script, f"leaves no label in {first_few(emptied)}")
    classes = phones_of(corpus.utterances)
    remark = f"The error rate is that of the labels made by {script.name}: {first_few(list(classes), 9)}."
    return replace(
        corpus,
        phones=classes,
        has_timit_phones=False,
        folded_to=None,
        is_standard_timit=False,
        remarks=(*corpus.remarks, remark),
    )
