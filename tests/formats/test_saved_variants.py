"""Each text format, saved as other editors save it, reads as the clean file does."""

import numpy as np
import pytest

from senone.core.errors import InputError
from senone.corpora.dictionary_edit import read_dictionary_script
from senone.corpora.label_edit import LabelEditor
from senone.formats.arpa import read_arpa
from senone.formats.codebook import read_codebook, write_codebook
from senone.formats.dictionary import read_dictionary
from senone.formats.hmm_edits import read_edit_script
from senone.formats.hmm_reader import read_hmm_set, read_model_list
from senone.formats.hmm_writer import write_hmm_set
from senone.formats.htk_config import read_config
from senone.formats.htk_script import read_script
from senone.formats.label_file import LabelFormat, read_labels
from senone.formats.label_list import read_label_list
from senone.formats.matrix_bigram import read_matrix_bigram
from senone.formats.mlf import read_mlf
from senone.formats.prototype_config import read_prototype_config
from senone.formats.slf import read_lattice
from senone.formats.state_occupancies import read_occupancies
from senone.formats.trees import Forest, read_trees, text_of_trees
from senone.graphs.grammar import read_grammar
from tests.support.reference import HTK


def rewritten(read, write):
    def text_of(path):
        write(path.with_name("again"), read(path))
        return path.with_name("again").read_text()

    return text_of


def trees_of(path):
    read_trees(path, forest := Forest(), (HTK / "tying/trees/trees").read_text().split('"'))
    return text_of_trees(forest)


READERS = {
    "walk/lab/ru_0054.lab": lambda path: read_labels(path).segments,
    "walk/phn/ru_0054.phn": lambda path: read_labels(path, LabelFormat.TIMIT).segments,
    "walk/esps/ru_0054.lab": lambda path: read_labels(path, LabelFormat.ESPS).segments,
    "walk/gauss/rec.mlf": lambda path: [(e.name, " ".join(e.body).split()) for e in read_mlf(path)],
    "walk/models.list": read_label_list,
    "walk/bigram.words": lambda path: list(read_model_list(path)),
    "walk/code.scp": read_script,
    "walk/conf/code.conf": lambda path: {key: e.text for key, e in read_config([path]).entries.items()},
    "walk/backoff.arpa": read_arpa,
    "walk/matrix.bigram": lambda path: vars(read_matrix_bigram(path)),
    "walk/backoff.slf": read_lattice,
    "walk/gauss/proto.pcf": read_prototype_config,
    "walk/flat/mix5.hed": read_edit_script,
    "tying/trees.hed": read_edit_script,
    "tying/trees/trees": trees_of,
    "tying/stats": lambda path: list(
        read_occupancies(path, read_hmm_set([HTK / "tying/tri.mmf"]).models).values()
    ),
    "walk/flat/mix2/models.mmf": rewritten(lambda path: read_hmm_set([path]), write_hmm_set),
    "walk/vq/tree8": rewritten(read_codebook, write_codebook),
    "walk/classes.led": lambda path: LabelEditor.read(path).edit(
        read_labels(HTK / "walk/phn/ru_0054.phn", LabelFormat.TIMIT).segments
    ),
    "grammar/demo.gram": read_grammar,
    "grammar/a.dict": read_dictionary,
    "grammar/edit.ded": read_dictionary_script,
}
EDITORS = {
    "Notepad": lambda text: "\ufeff" + text.rstrip().replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "spreadsheet": lambda text: text.replace(" ", "\t").replace("\n", "\t\t\r\n") + "\t\t\r\n",
    "indented": lambda text: "  " + text.replace("\n", " \n  "),
}


@pytest.mark.parametrize("name", READERS)
def test_every_editor_gives_the_same_or_is_told_of_its_encoding(name, tmp_path):
    read, text, path = READERS[name], (HTK / name).read_text(), tmp_path / "saved"
    path.write_text(text)
    clean = read(path)
    for editor, saved in EDITORS.items():
        path.write_bytes(saved(text).encode())
        np.testing.assert_equal(read(path), clean, err_msg=editor)
    for data in (text.encode("utf-16"), text.encode("utf-16-le"), f"é{text}".encode("cp1252")):
        path.write_bytes(data)
        with pytest.raises(InputError, match="saved: not UTF-8"):
            read(path)


@pytest.mark.parametrize(
    "name", ["walk/classes.led", "grammar/edit.ded", "grammar/a.dict", "grammar/demo.gram"]
)
def test_text_from_a_web_page_has_no_break_spaces(name, tmp_path):
    (tmp_path / "saved").write_text((HTK / name).read_text().replace(" ", "\xa0"), "utf-8")
    assert READERS[name](tmp_path / "saved") == READERS[name](HTK / name)
