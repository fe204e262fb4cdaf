# Merge these into your Nav2 parameters (Jazzy), beside the sources and layers that you have.
collision_monitor:
  ros__parameters:
    source_timeout: 0.5  # the node is silent when it is blind, and this is what stops the robot
    observation_sources: ["people"]
    people:
      type: "pointcloud"
      topic: "/pose_forecast/obstacles"
      min_height: 0.1
      max_height: 0.5
      enabled: true

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: ["people_layer", "inflation_layer"]
      # A layer of its own: its clearing rays would also wipe the walls from a shared one.
      people_layer:
        plugin: "nav2_costmap_2d::ObstacleLayer"
        footprint_clearing_enabled: false
        observation_sources: "people clearing"
        people:
          topic: "/pose_forecast/obstacles"
          data_type: "PointCloud2"
          sensor_frame: "base_link"  # or ranges would count from the origin of odom
          marking: true
          clearing: false
          min_obstacle_height: 0.1
          max_obstacle_height: 0.5
          obstacle_max_range: 5.5
          expected_update_rate: 0.5
        clearing:
          topic: "/pose_forecast/obstacles_clearing"
          data_type: "PointCloud2"
          marking: false
          clearing: true
          min_obstacle_height: 0.0
          max_obstacle_height: 2.0
          raytrace_max_range: 6.0
