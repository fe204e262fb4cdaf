# The shipped model's second run. Walkers in `multitrack` turn within a step or two, and the first
# run learns from them that anyone whom a Kinect tracks is about to stop.
sets:
  train_solo: 1
  train_pairs: 3
  multitrack: 0.25
  uiprmd_kinect: 0.6
  mars: 0.5
  reactidle: 1
  kard: 1.4
  hrgym: 2
  precog: 4
  accad: 3
mix: {meetings: 0, strangers: 0.4, tracked: 0.5, damped: 0.05, stunts: 0.2}
schedule: {steps: 2400, batch: 192, rate: 0.0006, muon_rate: 0, sketch_share: 0.8}
margin: 1.2
