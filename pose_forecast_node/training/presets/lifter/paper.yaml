# The size of the network of Liu et al. (ICCV 2021). It also sees 13 frames. Train it on a GPU.
width: 1024
first_kernel: 1
blocks: [[5, 3, 1], [5, 3, 1]]
cycle: 0.6
consistency: 1
