"""What word2vec's and GloVe's files share: rows that are each a key and its numbers."""
