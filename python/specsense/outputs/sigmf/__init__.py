"""Events as SigMF annotations."""
