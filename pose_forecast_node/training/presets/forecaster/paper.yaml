# Rahman et al., "Best Practices for 2-Body Pose Forecasting" (CVPR Workshops 2023), as released.
# It was made for the paper's hip frame; see docs/paper.md.
network:
  kind: paper
  history: 10
  step: 10
  initialisation: paper
mix: {pairs: 0.5, strangers: 1, meetings: 0, reshaped: 0, tracked: 0, spliced: 0, damped: 0, mirrored: 0, size_spread: 0, stunts: 1, fast: 1, speeds: [1]}
schedule:
  steps: 40000
  batch: 2
  rate: 1.0e-5
  final_rate: 5.0e-8
  muon_rate: 0
  weight_decay: 0
  loss_frames: 10
  clip_norm: null
