# A joint order of your own, for a PointCloud2, a PoseArray or a file. Give this file as the layout
# parameter, or as --layout.
# size is the number of points per person. Slots count from 0. Leave out joints that you do not have.
size: 15
joints:
  head: 0
  left_shoulder: 5
  right_shoulder: 2
  left_elbow: 6
  right_elbow: 3
  left_wrist: 7
  right_wrist: 4
  left_hip: 12
  right_hip: 9
  left_knee: 13
  right_knee: 10
  left_ankle: 14
  right_ankle: 11

# For a file whose points have names, give names in place of slots, and no size. Only those that are
# not found by themselves are needed. A list stands for the point between its markers.
# joints:
#   head: Cranium
#   left_wrist: [L_Radial, L_Ulnar]
