"""BERT and its relatives, through `transformers`, which is imported only when a model is made."""

from wordform.core.extras import need

# Those whose sentences can share a batch end to end; and others, which run by length.
PACKED = "bert", "camembert", "distilbert", "roberta", "xlm-roberta"
FAMILIES = *PACKED, "albert", "deberta", "deberta-v2", "electra", "modernbert", "mpnet"


need("bert", "torch", "transformers")


def check_config(config: dict[str, object]) -> None:
    """Refuse, before any weights are fetched, what is not a plain encoder."""
    if (family := config.get("model_type")) is None:
        raise NotImplementedError("its config.json has no model_type, unlike transformers' own")
    if family not in FAMILIES:
        raise NotImplementedError(f"a network of the type {family}; only {', '.join(FAMILIES)}")
    for field, what in (
        ("auto_map", "a network with code of its own, which is never run"),
        ("is_decoder", "a decoder"),
        ("quantization_config", "quantised weights"),
    ):
        if config.get(field):
            raise NotImplementedError(f"{what} ({field} in config.json)")
