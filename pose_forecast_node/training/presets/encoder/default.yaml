# The recipe of the shipped encoder. A batch is so many stretches of motion.
width: 128
blocks: 2
schedule: {steps: 3000, batch: 32}
