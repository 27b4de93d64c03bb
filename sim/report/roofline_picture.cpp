// Operations per cycle against operations per DRAM byte, under the chip's two limits.
#include <algorithm>
#include <cmath>

#include "sim/report/page.hpp"

namespace etsim::sim {
namespace {

constexpr double kWidth = 504;
constexpr double kHeight = 290;
constexpr double kLeft = 58;
constexpr double kRight = kWidth - 20;
constexpr double kTop = 14;
constexpr double kBottom = kHeight - 40;

// Logarithmic, over the whole decades that hold the values.
class Axis {
 public:
  Axis(const std::vector<double>& values, double start, double end)
      : first_(static_cast<int>(std::floor(std::log10(std::ranges::min(values))))),
        last_(static_cast<int>(std::floor(std::log10(std::ranges::max(values)))) + 1),
        start_(start),
        end_(end) {}

  double place(double value) const {
    return std::lerp(start_, end_, (std::log10(value) - first_) / (last_ - first_));
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int power = first_; power <= last_; ++power) values.push_back(std::pow(10.0, power));
    return values;
  }

 private:
  int first_;
  int last_;
  double start_;
  double end_;
};

double intensity(const Roofline& point) { return point.operations / point.dram_bytes; }
double speed(const Roofline& point) { return point.operations / point.cycles; }

Html grid(const Axis& x, const Axis& y) {
  Html parts;
  for (const double tick : x.ticks()) {
    parts += html(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}">{4:g}</text>)",
                  x.place(tick), kTop, kBottom, kBottom + 14, tick);
  }
  for (const double tick : y.ticks()) {
    parts += html(
        R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text class="end" x="{3}" y="{0:.1f}" dy="3">{4:g}</text>)",
        y.place(tick), kLeft, kRight, kLeft - 5, tick);
  }
  parts += html(R"(<text x="{}" y="{}">operations per DRAM byte</text>)"
                R"svg(<text transform="translate(12 {}) rotate(-90)">operations per cycle</text>)svg",
                (kLeft + kRight) / 2, kHeight - 8, (kTop + kBottom) / 2);
  return parts;
}

}  // namespace

Html roofline_picture(const std::vector<RooflinePoint>& points) {
  const double peak = points.front().roofline.peak_operations_per_cycle;
  const double bandwidth = points.front().roofline.peak_bytes_per_cycle;
  const double ridge = peak / bandwidth;
  std::vector<double> intensities{ridge, 2 * ridge};
  for (const RooflinePoint& point : points) intensities.push_back(intensity(point.roofline));
  const Axis x(intensities, kLeft, kRight);
  const double roof_start = x.ticks().front() * bandwidth;
  std::vector<double> speeds{peak, roof_start};
  for (const RooflinePoint& point : points) speeds.push_back(speed(point.roofline));
  const Axis y(speeds, kBottom, kTop);

  Html parts = grid(x, y);
  parts += html(R"(<path class="roof" d="M{} {:.1f}L{:.1f} {:.1f}H{}"/>)", kLeft, y.place(roof_start),
                x.place(ridge), y.place(peak), kRight);
  for (size_t i = 0; i < points.size(); ++i) {
    const auto& [label, roofline] = points[i];
    parts += html(R"svg(<g class="point" transform="translate({:.1f} {:.1f})"><title>{}</title>)svg"
                  R"(<circle r="8"/><text dy="3.5">{}</text></g>)"
                  "\n",
                  x.place(intensity(roofline)), y.place(speed(roofline)), label, i + 1);
  }
  return html(R"(<svg role="img" aria-label="Roofline" viewBox="0 0 {} {}">{}</svg>)", kWidth, kHeight,
              parts);
}

}  // namespace etsim::sim
