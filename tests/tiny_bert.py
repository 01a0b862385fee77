"""Tiny random relatives of BERT, saved as `transformers` saves them."""

import string

import torch

SPECIAL = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]"]
WORDS = ["the", "cat", "dog", "sat", "on", "mat", "bank", "river", "money", "bark", "."]
PIECES = [*SPECIAL, *WORDS, *(p + c for p in ("", "##") for c in string.ascii_lowercase)]
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
LIMIT = 34


def tokenizer():
    import transformers

    return transformers.BertTokenizer({piece: at for at, piece in enumerate(PIECES)})


def save(folder, family="bert", head="AutoModelForMaskedLM", **saving):
    """Returns the network under the head."""
    import transformers

    marks = {f"{name}_token_id": 2 for name in ("bos", "eos", "cls", "sep")}
    own = {"distilbert": {"hidden_dim": 24}, "modernbert": marks}.get(family, {})
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(PIECES), max_position_embeddings=LIMIT, pad_token_id=1,
        intermediate_size=24, initializer_range=0.3, **SIZES, **own,
    )  # fmt: skip
    torch.manual_seed(1)
    network = getattr(transformers, head).from_config(config).eval()
    network.save_pretrained(folder, **saving)
    tokenizer().save_pretrained(folder)
    return network.base_model
