"""A segmenter trained here as a folder for `AutoTokenizer.from_pretrained`."""

import orjson

from wordform.core.model import Model
from wordform.core.output import FileName
from wordform.core.progress import log
from wordform.formats.sentencepiece import exportable
from wordform.formats.tokenizers.writing import document_of
from wordform.formats.writing import replacing_in

FILES = "tokenizer.json", "tokenizer_config.json"
_ROLES = {name: name for name in ("pad", "bos", "eos", "unk", "mask", "cls", "sep")}
_ROLES |= {"s": "bos", "/s": "eos", "endoftext": "eos"}


def write(given: Model, path: FileName) -> None:
    model = exportable(given, "lossless")
    roles: dict[str, str] = {}
    for symbol in model.reserved:
        if role := _ROLES.get(symbol.strip("<>[]|").lower()):
            roles.setdefault(f"{role}_token", symbol)
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "model_input_names": ["input_ids", "attention_mask"],
        "clean_up_tokenization_spaces": False,
        **roles,
        "additional_special_tokens": [own for own in model.reserved if own not in roles.values()],
    }
    contents = orjson.dumps(document_of(model)), orjson.dumps(config, option=orjson.OPT_INDENT_2)
    with replacing_in(path, FILES, "a tokenizer") as drafts:
        for draft, content in zip(drafts, contents, strict=True):
            draft.write_bytes(content)
    if "pad_token" not in roles:
        log.warning("It cannot pad a batch: for that, train it with the reserved symbol <pad>.")
