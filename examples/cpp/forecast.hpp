// Reads ~/forecast by field name, so that it keeps working when fields are added or moved.
#pragma once

#include <cstdint>
#include <vector>

#include <sensor_msgs/msg/point_cloud2.hpp>
#include <sensor_msgs/point_cloud2_iterator.hpp>

// After the head come the left and right shoulder, elbow, wrist, hip, knee and ankle.
constexpr std::uint32_t kHead = 0;

struct ForecastPoint {
  std::uint32_t person_id, joint;
  float time;             // seconds after the message's stamp
  float x, y, z, radius;  // metres, in the message's frame
};

// Empty if nobody is there. Throws std::runtime_error if a field is missing.
inline std::vector<ForecastPoint> read_forecast(const sensor_msgs::msg::PointCloud2& cloud) {
  std::vector<ForecastPoint> points;
  if (cloud.data.empty()) return points;  // the iterators need at least one point
  sensor_msgs::PointCloud2ConstIterator<std::uint32_t> id(cloud, "person_id"), joint(cloud, "joint");
  sensor_msgs::PointCloud2ConstIterator<float> time(cloud, "time"), radius(cloud, "radius");
  sensor_msgs::PointCloud2ConstIterator<float> x(cloud, "x"), y(cloud, "y"), z(cloud, "z");
  for (; x != x.end(); ++id, ++joint, ++time, ++x, ++y, ++z, ++radius) {
    points.push_back({*id, *joint, *time, *x, *y, *z, *radius});
  }
  return points;
}
