# The sections that `pose-forecast nav2 --zone` adds, for a robot 0.25 m in radius. See docs/nav2.md.
# Merging them replaces nothing of yours, so they do nothing until you extend your own lists:
#   - add people_layer to the local costmap's `plugins`, before the inflation layer;
#   - give each of the monitor's polygons `sources_names`, with the sources that it has now;
#   - add people to its `observation_sources`, and PeopleStop to its `polygons`.
collision_monitor:
  ros__parameters:
    people:
      type: pointcloud
      topic: /pose_forecast/obstacles
      min_height: -1.0
      max_height: 2.0
      source_timeout: 0.5
    PeopleStop:
      type: velocity_polygon
      action_type: stop
      min_points: 3
      sources_names:
      - people
      velocity_polygons:
      - turning
      - forward
      - backward
      turning:
        points: '[[0.01, 0.01], [0.01, -0.01], [-0.01, -0.01], [-0.01, 0.01]]'
        linear_min: -0.01
        linear_max: 0.01
        theta_min: -100.0
        theta_max: 100.0
      forward:
        points: '[[0.55, 0.25], [0.55, -0.25], [0.2, -0.25], [0.2, 0.25]]'
        linear_min: 0.0
        linear_max: 100.0
        theta_min: -100.0
        theta_max: 100.0
      backward:
        points: '[[-0.2, 0.25], [-0.2, -0.25], [-0.55, -0.25], [-0.55, 0.25]]'
        linear_min: -100.0
        linear_max: 0.0
        theta_min: -100.0
        theta_max: 100.0
local_costmap:
  local_costmap:
    ros__parameters:
      people_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -100.0
        max_obstacle_height: 100.0
        observation_sources: people clearing
        people:
          topic: /pose_forecast/obstacles
          data_type: PointCloud2
          sensor_frame: base_link
          marking: true
          clearing: false
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          obstacle_max_range: 5.5
          expected_update_rate: 0.5
        clearing:
          topic: /pose_forecast/obstacles_clearing
          data_type: PointCloud2
          marking: false
          clearing: true
          min_obstacle_height: -100.0
          max_obstacle_height: 100.0
          raytrace_max_range: 6.0
          observation_persistence: 0.2
