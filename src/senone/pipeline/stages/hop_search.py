"""The published ATR503 script's framing: each utterance has the frame shift that suits its labels."""

import logging
from typing import NamedTuple

from senone.core.errors import first_few
from senone.core.left_out import refuse_most
from senone.corpora.corpus import Corpus, Utterance
from senone.corpora.frame_targets import PUBLISHED_HOPS, FrameSegment, phone_targets, search_hop
from senone.features.atr_front_end import RATE_HZ, AtrFrontEnd
from senone.features.resampling import resampled_length

logger = logging.getLogger(__name__)


class Hop(NamedTuple):
    front_end: AtrFrontEnd
    segments: list[FrameSegment]
    fits: bool
    """The script skips an utterance that does not fit. Here it is left out of training, but scored."""


def published_hops(corpus: Corpus) -> dict[str, Hop]:
    hops = {utterance.key: _hop(utterance) for utterance in corpus.utterances}
    if unfit := [utterance.key for utterance in corpus.train if not hops[utterance.key].fits]:
        why = f"no frame shift suits them ({first_few(unfit)})"
        refuse_most(len(unfit), len(corpus.train), "utterances", why)
        logger.warning("left out %d utterances that no frame shift suits: %s", len(unfit), first_few(unfit))
    return hops


def _hop(utterance: Utterance) -> Hop:
    length = resampled_length(utterance.num_samples, utterance.rate, RATE_HZ)
    if found := search_hop(utterance.segments, length):
        return Hop(AtrFrontEnd(found[0]), found[1], fits=True)
    finest = AtrFrontEnd(PUBLISHED_HOPS[-1])
    num_frames = finest.num_frames(utterance.num_samples, utterance.rate)
    return Hop(finest, phone_targets(utterance.segments, num_frames, finest.period_100ns, 0), fits=False)
