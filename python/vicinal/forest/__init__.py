"""Random-forest similarity and weighted kNN (Qi, Klein-Seetharaman and Bar-Joseph 2005)."""
