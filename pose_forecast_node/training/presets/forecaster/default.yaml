# A config of your own needs only the lines that differ.
seed: 0
validation: 0.08  # share of subjects, or of takes, held out
network:
  kind: pair
  history: 10  # frames in
  step: 13  # frames out in each pass of the rollout
  width: 32
  layers: 3
  dense_width: 384
  dense_blocks: 3
  both_ways: true
  gaps: true
  dropout: 0.1
mix:  # shares of each batch
  pairs: 0.05
  strangers: 0.25
  meetings: 0.2
  reshaped: 0.55
  tracked: 0.4
  noise: 1
  hidden: 0.2
  spliced: 0.15
  damped: 0.1
  mirrored: 0.5
  size_spread: 0.16
  stunts: 0.4
  fast: 3
  walks: 0
  steady: {turn: 12, mismatch: 0.11, pace: 0.3}
  curves: 0
  speeds: [0.68, 0.78, 0.86, 0.93, 1, 1.07, 1.15, 1.24, 1.35]
schedule:
  steps: 13000
  batch: 384
  rate: 0.003
  muon_rate: 0.003
  weight_decay: 0.2
  sketch_share: 0.6
  relative: 0
