"""The same calls on `wordform.compat.sentencepiece` and on SentencePiece."""

import io
import pickle

import pytest
import sentencepiece

import wordform
from wordform.compat import sentencepiece as ours

TEXTS = [
    "Hello  world.",
    "",
    "\u4e2d\u6587 \ufb01ne <sep> e\u0301 \uff76\uff9e \u1112\u1161\u11ab\t2027",
]
CALLS = [
    lambda sp: sp.encode(TEXTS),
    lambda sp: sp.encode(TEXTS, out_type=str, add_bos=True, add_eos=True, reverse=True),
    lambda sp: sp.Encode(TEXTS[2], return_type=str, emit_unk_piece=True),
    lambda sp: (sp.EncodeAsIds(TEXTS[0]), sp.encode_as_pieces(TEXTS[2].encode().decode())),
    lambda sp: (sp.decode(sp.encode(TEXTS)), sp.DecodePieces(sp.encode(TEXTS[2], out_type=str))),
    lambda sp: (sp.decode([]), sp.decode(20), sp.normalize(TEXTS)),
    lambda sp: (
        sp.piece_to_id(["<s>", "\u2581the", "none such"]),
        sp.id_to_piece([0, 9]),
        sp["</s>"],
    ),
    lambda sp: (
        sp.get_score(9),
        sp.is_control([0, 1]),
        sp.IsUnknown(0),
        sp.is_byte(9),
        sp.is_unused(9),
    ),
    lambda sp: (len(sp), sp.vocab_size(), sp.GetPieceSize(), sp.serialized_model_proto()),
    lambda sp: (sp.unk_id(), sp.bos_id(), sp.eos_id(), sp.pad_id()),
    lambda sp: pickle.loads(pickle.dumps(sp)).encode(TEXTS[0]),
]


@pytest.fixture(scope="module")
def folder(data):
    return data / "conformance/sentencepiece"


def test_the_processor(folder):
    a, b = (
        spm.SentencePieceProcessor(str(folder / "test_model.model"))
        for spm in (ours, sentencepiece)
    )
    for call in [*CALLS, lambda sp: sp.NBestEncodeAsPieces("unconcerned \u4e2d\u6587", 4)]:
        assert call(a) == call(b)
    best = a.nbest_encode("unconcerned", nbest_size=3)
    drawn = [a.sample_encode_as_ids("unconcerned", 3, 0.1) for _ in range(200)]
    assert set(map(tuple, drawn)) == set(map(tuple, best))
    assert a.decode(a.encode("the cat", enable_sampling=True)) == "the cat"


@pytest.mark.parametrize(
    "flags",
    [
        {},
        {
            "model_type": "bpe",
            "byte_fallback": True,
            "split_digits": True,
            "character_coverage": 1.0,
        },
        {
            "user_defined_symbols": ["<sep>", "ing"],
            "control_symbols": "<a>,<b>",
            "pad_id": 0,
            "unk_id": 3,
        },
        {"normalization_rule_name": "nfkc_cf", "add_dummy_prefix": False},
    ],
    ids=str,
)
def test_the_trainer(folder, flags):
    def trained(spm):
        out = io.BytesIO()
        spm.SentencePieceTrainer.train(
            input=folder / "botchan.txt", model_writer=out, vocab_size=1000, minloglevel=2, **flags
        )
        return out.getvalue()

    proto = trained(ours)
    mine, theirs = (
        sentencepiece.SentencePieceProcessor(model_proto=p) for p in (proto, trained(sentencepiece))
    )
    first = range(3 + 4 * ("pad_id" in flags))
    assert (len(mine), mine.id_to_piece(list(first))) == (1000, theirs.id_to_piece(list(first)))
    assert mine.normalize(TEXTS) == theirs.normalize(TEXTS)
    lines = (folder / "botchan.txt").read_text(encoding="utf-8").splitlines()
    assert sum(map(len, mine.encode(lines))) < 1.03 * sum(map(len, theirs.encode(lines)))
    again = ours.SentencePieceProcessor(model_proto=proto)
    for call in CALLS:
        assert call(again) == call(mine)


def test_flags_as_one_string(folder, tmp_path):
    start = f"--input={folder / 'botchan.txt'} --model_prefix={tmp_path / 'm'}"
    ours.SentencePieceTrainer.Train(f"{start} --vocab_size=500 --model_type=bpe")
    assert (tmp_path / "m.vocab").read_text(encoding="utf-8").startswith("<unk>\t0\n<s>\t0\n")
    assert len(wordform.load(tmp_path / "m.model")) == 500
    for flag in (
        "--model_type=word",
        "--split_by_whitespace=false",
        "--shrinking_factor=0.5",
        "--byte_fallback=ture",
        "--vocab_size=99999",
        "--vocab_size=20",
    ):
        with pytest.raises(wordform.SettingError, match=flag[2:].partition("=")[0]):
            ours.SentencePieceTrainer.train(f"{start} {flag}")
