# A second run, with --start-from the result of the default one.
schedule: {steps: 6500, rate: 0.002, muon_rate: 0.002, sketch_share: 0}
