# A joint order of your own, for a PointCloud2 or PoseArray: set the layout parameter to this file.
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
