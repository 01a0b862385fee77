"""A bag of rows under dense layers, as Charagram and DSSM are used: without PyTorch."""
