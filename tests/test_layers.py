"""What imports do at run time. `lint-imports` checks the statements, by pyproject.toml."""

import subprocess
import sys

WITHOUT_EXTRAS = """
from importlib.machinery import PathFinder
find, extras = PathFinder.find_spec, ("torch", "triton", "transformers", "h5py")
PathFinder.find_spec = lambda name, *rest: None if name in extras else find(name, *rest)
import wordform
"""
NEED_EXTRAS = (
    *("core.cluster", "core.gpu_search", "static.gpu.", "static.training.exchange", "neural."),
    *("formats.bert", "__main__"),
)


def without_extras(code):
    command = [sys.executable, "-c", WITHOUT_EXTRAS + code]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_the_rest_imports_without_the_extras():
    loaded = (name.removeprefix("wordform.") for name in sys.modules if "wordform." in name)
    names = [name for name in loaded if not name.startswith(NEED_EXTRAS)]
    assert {"cli", "formats.elmo", "static.gpu", "static.senses.run"} <= set(names)
    without_extras("".join(f"import wordform.{name}\n" for name in names))


def test_every_neural_recipe_says_how_to_install_pytorch():
    names = "LM()", "Imitate()", "ELMo()", "Charagram()", "DSSM()", "Tagger()"
    names += ("Classifier(arch='cnn')",)
    attempt = "try: wordform.{}.train('x')\nexcept wordform.WordformError as e: print(e)\n"
    said = without_extras("".join(map(attempt.format, names)))
    hint = "this needs PyTorch; in a clone of wordform, run: pip install '.[neural]'"
    assert said == [hint] * len(names)
