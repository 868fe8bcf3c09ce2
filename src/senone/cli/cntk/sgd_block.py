"""CNTK's `SGD` block becomes senone's."""

from dataclasses import replace
from typing import Any

from senone.cli.cntk.keys import UNSUPPORTED_IN_PARALLEL_SGD, UNSUPPORTED_IN_SGD
from senone.cli.cntk.translator import Translator
from senone.formats.cntk_config import Block
from senone.learners.settings import AutoAdjust, AutoAdjustLr, GradUpdateType, SgdSettings
from senone.reader.settings import ReaderSettings

# CNTK does not read these, so a variable of such a name must not set them.
_OUR_FIELDS = (
    *("cyclical_rate", "cosine_decay", "global_norm_per_sample"),
    *("weight_decay", "variance_momentum_per_update", "adam_epsilon", "optimizer", "optimizer_options"),
)
_OLD_UPDATE_TYPES = dict.fromkeys(("", "normal", "simple"), GradUpdateType.NONE)
_OLD_ADJUSTMENTS = {
    "false": AutoAdjustLr.NONE,
    **dict.fromkeys(("after", "afterepoch"), AutoAdjustLr.ADJUST_AFTER_EPOCH),
    **dict.fromkeys(("before", "beforeepoch"), AutoAdjustLr.SEARCH_BEFORE_EPOCH),
}


def sgd_settings(translator: Translator, block: Block, reader: ReaderSettings) -> SgdSettings:
    translator.refuse(block, UNSUPPORTED_IN_SGD)
    _refuse_inexact_parallelism(translator, block)
    block.require("maxEpochs")
    entries = translator.entries(SgdSettings, block, skip=(*_OUR_FIELDS, "auto_adjust"))
    given: dict[str, Any] = {}
    if (rule := entries.get("grad_update_type")) and rule.text.lower() in _OLD_UPDATE_TYPES:
        given["grad_update_type"] = _OLD_UPDATE_TYPES[rule.text.lower()]
    # The rates count the reader's slots only if this block, too, sees `truncated`.
    truncated = translator.get(block, "truncated", False)
    given["truncated"] = None if truncated == reader.truncated else truncated
    sgd = translator.filled(SgdSettings, block, entries, **given)
    adjust = translator.find(block, "AutoAdjust")
    return replace(sgd, auto_adjust=_auto_adjust(translator, adjust.block, sgd)) if adjust else sgd


def _auto_adjust(translator: Translator, block: Block, sgd: SgdSettings) -> AutoAdjust:
    entries = translator.entries(AutoAdjust, block)
    if sgd.max_epochs <= len(sgd.minibatch_size.values):  # the search begins only after the listed sizes
        translator.ignore(entries.pop("auto_adjust_minibatch", None))
    given = {}
    if (rule := entries.get("auto_adjust_lr")) and rule.text.lower() in _OLD_ADJUSTMENTS:
        given["auto_adjust_lr"] = _OLD_ADJUSTMENTS[rule.text.lower()]
    return translator.filled(AutoAdjust, block, entries, **given)


def _refuse_inexact_parallelism(translator: Translator, sgd: Block) -> None:
    """Data parallelism with whole gradients gives the results of one process. Nothing else does."""
    entry, switch = sgd.find("parallelTrain"), translator.root.find("parallelTrain")
    switched_off = switch and not switch.blocks and not translator.value(switch, bool)
    if switched_off or not (entry and entry.blocks):
        return
    block, advice = entry.block, "; add parallelTrain=false to the command line to train without it"
    method = block.find("parallelizationMethod")
    for each in block.entries.values():
        each.used = each.used or bool(each.blocks)  # the blocks of the other methods
    if method and method.text.lower() != "none":
        translator.refuse(block, {"parallelizationMethod": "DataParallelSGD"}, advice)
        if options := block.find("dataParallelSGD"):
            translator.refuse(options.block, UNSUPPORTED_IN_PARALLEL_SGD, advice)
