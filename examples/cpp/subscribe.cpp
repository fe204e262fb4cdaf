// Prints where each person's head will be in one second, and says when the node cannot see.
#include <chrono>

#include <rclcpp/rclcpp.hpp>

#include "forecast.hpp"

int main(int argc, char** argv) {
  rclcpp::init(argc, argv);
  auto node = rclcpp::Node::make_shared("show_forecast");
  // An empty forecast means that nobody is there. Silence does not: stop your robot here.
  auto timeout = node->create_wall_timer(std::chrono::milliseconds(300), [&] {
    RCLCPP_WARN(node->get_logger(), "No forecast: the node cannot see.");
  });
  auto subscription = node->create_subscription<sensor_msgs::msg::PointCloud2>(
      "pose_forecast/forecast", 1, [&](const sensor_msgs::msg::PointCloud2& cloud) {
        timeout->reset();
        for (const ForecastPoint& p : read_forecast(cloud)) {
          if (p.joint == kHead && p.time > 0.99f) {
            RCLCPP_INFO(node->get_logger(), "person %u: (%.2f, %.2f, %.2f) within %.2f m",
                        p.person_id, p.x, p.y, p.z, p.radius);
          }
        }
      });
  rclcpp::spin(node);
  rclcpp::shutdown();
}
