# The shipped model. Its data and command are in weights/forecaster.md.
sets:  # small sets count for more, and sets of repeated exercises for less
  train_solo: 1
  train_pairs: 3
  multitrack: 1.6
  uiprmd_kinect: 0.6
  mars: 0.5
  reactidle: 1
  kard: 1.4
  hrgym: 2
  precog: 4
  accad: 3
mix: {meetings: 0, strangers: 0.4}
schedule: {steps: 10000, batch: 192, rate: 0.0012, muon_rate: 0, sketch_share: 0.86}
margin: 1.2  # the least that gave 98.5% on each held-out set, but for accad at 1 s
