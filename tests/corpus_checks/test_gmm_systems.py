"""Error rates of the Gaussian system, and of networks on its alignments. These take minutes each."""

from tests.support.commands import results, senone


def run(out, *keys):
    senone("run", *keys, f"out={out}")
    return results(out)


def test_festvox_ru_is_recognised_as_well_as_by_htk_and_cntk(corpora, tmp_path):
    """Real HTK gives 25.0, and real CNTK on its alignments 17.6. The standard error is near 0.5."""
    corpus = ["corpus=folder", f"corpus.root={corpora / 'festvox-ru'}"]
    assert run(tmp_path / "gmm", "recipe=timit/gmm", *corpus)["test"]["per"] <= 25.5
    assert run(tmp_path / "dnn", "recipe=timit/dnn", *corpus)["test"]["per"] <= 18.2


def test_the_default_run_on_the_bundled_sample(corpora, tmp_path):
    assert run(tmp_path, "recipe=timit/dnn")["test"]["per"] < 25


def test_an4_from_words_and_a_dictionary(corpora, tmp_path):
    etc = corpora / "an4" / "etc"
    found = run(
        tmp_path,
        *("recipe=timit/gmm", "corpus=folder", f"corpus.root={etc.parent}", "corpus.speakerFolders=true"),
        f"corpus.transcripts=['{etc}/an4_train.transcription','{etc}/an4_test.transcription']",
        f"corpus.dictionary=['{etc}/an4.dic','{etc}/an4.filler']",
        f"corpus.testList={etc}/an4_test.fileids",
    )
    assert found["words"]["test"]["n"] == 773
    assert found["words"]["test"]["wer"] < 11


def test_real_timits_short_and_rare_phones_are_aligned(corpora, tmp_path):
    corpus = ["corpus=timit", f"corpus.root={corpora / 'timit-sample'}", "corpus.partial=true"]
    found = run(tmp_path, "recipe=timit/gmm", *corpus)
    assert (found["protocol"], found["unaligned"]) == ("standard", [])
    assert len((tmp_path / "states.list").read_text().split()) == 183


def test_adapting_to_an4s_held_out_speakers_lowers_the_word_error_rate(corpora, tmp_path):
    """Kaldi's monophones give 7.37."""
    etc = corpora / "an4" / "etc"
    corpus = [
        *("corpus=folder", f"corpus.root={etc.parent}", "corpus.speakerFolders=true"),
        f"corpus.transcripts=['{etc}/an4_train.transcription','{etc}/an4_test.transcription']",
        f"corpus.dictionary=['{etc}/an4.dic','{etc}/an4.filler']",
        f"corpus.testList={etc}/an4_test.fileids",
    ]
    tri2, tri3 = (run(tmp_path / n, f"recipe=timit/{n}", *corpus)["words"]["test"] for n in ("tri2", "tri3"))
    assert tri3["wer"] < min(tri2["wer"], 7.4)
