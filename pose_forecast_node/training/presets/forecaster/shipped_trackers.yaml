# The shipped model's third run, which also carries on the unevener steps that real trackers see.
sets:  # small sets count for more, and sets of repeated exercises for less
  train_solo: 1
  train_pairs: 3
  multitrack: 1.2
  uiprmd_kinect: 0.5
  mars: 0.4
  reactidle: 1.5
  kard: 1.4
  hrgym: 2
  precog: 4
  accad: 3
network: {dropout: 0.05}
mix:
  meetings: 0.15
  strangers: 0.3
  walks: 0.3
  steady: {turn: 25, mismatch: 0.14, pace: 0.45}
  curves: 0.35
  reshaped: 0.65
  tracked: 0.5
  stunts: 0.25
schedule: {steps: 3500, batch: 192, rate: 0.0005, muon_rate: 0, sketch_share: 0, relative: 1}
margin: 1.2
