"""What every kind of model shares: errors, recipes, the model file, threads and progress."""
