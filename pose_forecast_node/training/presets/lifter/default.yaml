# The recipe of the shipped lifter: one convolution over 13 frames, then per-frame layers.
width: 448
first_kernel: 13
blocks: [[1, 1], [1, 1], [1, 1]]
cycle: 0.06  # a tenth of the paper's weights, which did worse here
consistency: 0.1
schedule: {steps: 4000, batch: 1024}
