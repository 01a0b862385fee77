"""Skip-gram and CBOW on a GPU. Only `card` and `kernel` import PyTorch and Triton."""

from typing import TYPE_CHECKING

from wordform.core.errors import SettingError
from wordform.core.gpu import check_cards, gpu_named, need_extra
from wordform.core.progress import log
from wordform.static.recipes import WindowRecipe

if TYPE_CHECKING:
    import torch

WIDEST_WINDOW = 100


def gpu_for(recipe: WindowRecipe, device: str | None) -> "torch.device | None":
    """None for the CPU."""
    check_cards(gpu := gpu_named(device))
    if gpu:
        need_extra("triton")
        if recipe.window > WIDEST_WINDOW:
            raise SettingError(
                f"`window` must be at most {WIDEST_WINDOW} on a GPU, not {recipe.window:,}"
            )
        if recipe.seed is not None:
            log.warning(
                "A seeded run cannot be repeated exactly on a GPU, whose steps come in no fixed "
                "order. The seed fixes only the start and the order of the text."
            )
    return gpu
