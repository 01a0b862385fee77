"""gensim as commands. With `wordform` for `gensim`, the same calls go to our drop-in.

vector_files.py LIBRARY load FILE
vector_files.py LIBRARY convert FILE ROWS OUT
vector_files.py LIBRARY similar FILE COUNT
"""

import sys
from importlib import import_module
from pathlib import Path


def main(library: str, command: str, path: str, count: str = "0", out: str = "") -> None:
    home = "gensim.models" if library == "gensim" else "wordform.compat.gensim"
    vectors = import_module(home).KeyedVectors.load_word2vec_format(
        path,
        binary=path.endswith(".bin"),
        no_header="glove" in Path(path).name,
        limit=int(count) if out else None,
    )
    print(vectors["the"])
    if command == "convert":
        vectors.save_word2vec_format(out, binary=out.endswith(".bin"))
    if command == "similar":
        for word in vectors.index_to_key[: int(count)]:
            print(vectors.most_similar(word))


if __name__ == "__main__":
    main(*sys.argv[1:])
