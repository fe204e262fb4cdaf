# The shipped model's first run. Its data and commands are in weights/forecaster.md.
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
mix: {meetings: 0.15, strangers: 0.3, walks: 0.3, reshaped: 0.65, tracked: 0.5, stunts: 0.25}
schedule: {steps: 23000, batch: 192, rate: 0.0012, muon_rate: 0, sketch_share: 0.58}
margin: 1.2
