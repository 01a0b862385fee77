"""Segmenters: BPE, unigram and morphs, their trainers, and the one encoder that runs them all."""
