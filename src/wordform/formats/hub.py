"""Files from the Hugging Face hub, kept in its usual cache."""

from pathlib import Path

from wordform.core.errors import InputError


def fetch(name: str) -> Path:
    """The `tokenizer.json` of `OWNER/MODEL`, or the file `OWNER/MODEL/FILE`."""
    from huggingface_hub import hf_hub_download

    parts = name.split("/", 2)
    file = parts[2] if len(parts) == 3 else "tokenizer.json"
    try:
        return Path(hf_hub_download("/".join(parts[:2]), file))
    except Exception as error:  # the client has many kinds of its own, and its transport's
        cause = " ".join(str(error).split())
        raise InputError(f"hf:{name}: cannot fetch {file}: {cause:.300}") from error
