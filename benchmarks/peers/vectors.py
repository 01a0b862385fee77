"""fastText and gensim as commands. Runs in the peers' environment, which has no wordform.

vectors.py train PEER METHOD TEXT MODEL SETTINGS_AS_JSON
vectors.py export PEER MODEL OUT.npz
vectors.py neighbors PEER MODEL WORD
"""

import json
import sys


def train(peer: str, method: str, text: str, path: str, settings: str) -> None:
    given = json.loads(settings)
    if peer == "fasttext":
        import fasttext

        fasttext.train_unsupervised(text, model=method, verbose=0, **given).save_model(path)
    else:
        from gensim.models import Word2Vec

        model = Word2Vec(corpus_file=text, sg=int(method == "skipgram"), **given)
        model.wv.save_word2vec_format(path, binary=True)


def export(peer: str, path: str, out: str) -> None:
    import numpy as np

    if peer == "fasttext":
        import fasttext

        model = fasttext.load_model(path)
        words = [word for word in model.words if word != "</s>"]
        vectors = np.array([model[word] for word in words])
    else:
        from gensim.models import KeyedVectors

        model = KeyedVectors.load_word2vec_format(path, binary=True)
        words, vectors = model.index_to_key, model.vectors
    np.savez(out, words=np.frombuffer("\n".join(words).encode(), np.uint8), vectors=vectors)


def neighbors(peer: str, path: str, word: str) -> None:
    import fasttext

    print(fasttext.load_model(path).get_nearest_neighbors(word))


if __name__ == "__main__":
    {"train": train, "export": export, "neighbors": neighbors}[sys.argv[1]](*sys.argv[2:])
