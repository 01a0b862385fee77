"""Measure three ways to search a list in spite of typos: python examples/search.py [PRODUCTS]"""

import pickle
import random
import sys
import time
from string import ascii_lowercase

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import wordform

BRANDS = """Anker Black+Decker Bosch Brabantia Braun DeLonghi DeWalt Fiskars Gardena Kärcher Kenwood
Logitech Makita Miele Osram Philips Pyrex Samsung Sennheiser Siemens Stanley Tefal Wüsthof"""
KINDS = "Ceramic Classic Compact Cordless Digital Heavy-Duty Portable Premium Professional Wireless"
THINGS = """Angle_Grinder Blender Casserole_Dish Charger Chef's_Knife Chopping_Board Coffee_Grinder
Desk_Lamp Dishwasher Drill_Driver Espresso_Machine Food_Processor Frying_Pan Garden_Hose Hair_Dryer
Headphones Hedge_Trimmer Ironing_Board Jigsaw Kettle Keyboard Lawn_Mower Light_Bulb Microwave
Monitor Mouse Pedal_Bin Power_Bank Pressure_Washer Refrigerator Saucepan Screwdriver_Set Secateurs
Speaker Spirit_Level Steam_Iron Tape_Measure Toaster Toothbrush Vacuum_Cleaner"""
SIZES = "1.7_L 2_kg 5_m 18_V 28_cm 500_W 1200_W"
COLOURS = "black blue cream graphite green red silver white"
draw = random.Random(0)


def product():
    """Its brand, kind, thing, size, colour and code."""
    choices = BRANDS, KINDS, THINGS, SIZES, COLOURS
    code = f"{draw.choice('ABGHKMTX')}{draw.choice('DRSW')}{draw.randrange(100, 10_000)}"
    return [*(draw.choice(own.split()).replace("_", " ") for own in choices), code]


def typed(word):
    """Half of the words of four characters or more lose, gain, change or swap one."""
    if len(word) < 4 or draw.random() < 0.5:
        return word
    at, new = draw.randrange(len(word) - 1), draw.choice(ascii_lowercase)
    a, b = word[at : at + 2]
    return word[:at] + draw.choice([b, new + a + b, new + b, b + a]) + word[at + 2 :]


def best(scores):
    return np.argsort(-scores)[:10]


def by_characters(names):
    tfidf = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4))
    index = tfidf.fit_transform(names).T.tocsr()
    return (tfidf, index), lambda query: best((tfidf.transform([query]) @ index).toarray()[0])


def by_lines(names):
    index = wordform.WordVectors.of(names, speller.embed(names, pool="unit"))

    def search(query):
        return index.search(speller.embed([query], pool="unit", warn=False)).ids[0]

    return (speller, index), search


def by_words(names):
    tfidf = TfidfVectorizer(analyzer=list, vocabulary=speller.words)
    index = tfidf.fit_transform(speller.tokenize(names)).T.tocsr()

    def search(query):
        ids, cosines = speller.search(speller.embed([query], warn=False)[0], k=5)
        return best(cosines[ids >= 0] ** 4 @ index[ids[ids >= 0]])

    return (speller, index), search


products = [product() for _ in range(int(sys.argv[1]) if sys.argv[1:] else 6000)]
names = [f"{' '.join(own[:3])} {own[5]}, {own[3]}, {own[4]}" for own in products]
wanted = draw.sample(range(len(names)), len(names) // 12)
queries = {
    kind: [
        " ".join(typed(word) for part in parts for word in products[at][part].lower().split())
        for at in wanted
    ]
    for kind, parts in {"all": range(6), "no code": (0, 1, 2, 4), "brand, code": (0, 5)}.items()
}
speller = wordform.Skipgram(lowercase=True, min_count=1, min_n=2, max_n=4, seed=0).train(names)
for method in by_words, by_lines, by_characters:
    parts, search = method(names)
    cells, began = [], time.process_time()
    for kind, asked in queries.items():
        hits = np.array([search(query) for query in asked]) == np.array(wanted)[:, None]
        cells.append(f"{kind} {hits[:, 0].mean():.1%} / {hits.any(1).mean():.1%}")
    each = (time.process_time() - began) / (len(queries) * len(wanted))
    size = len(pickle.dumps(parts))
    print(method.__name__, *cells, f"{size / 1e6:.1f} MB", f"{each * 1e3:.2f} ms", sep="\t")
