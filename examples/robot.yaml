# The tutorial's robot: a sphere of 0.3 m at the origin of the bag's frame, which needs no TF.
/**/pose_forecast:
  ros__parameters:
    robot: "world:0.3"
    robot_speed: 0.5
    stopping_time: 0.3
