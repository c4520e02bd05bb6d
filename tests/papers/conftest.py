import torch

# On a busy machine PyTorch's threads spin, and these small networks run many times slower.
torch.set_num_threads(1)
