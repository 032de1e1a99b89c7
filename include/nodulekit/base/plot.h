#pragma once

#include <string>
#include <vector>

namespace nodulekit {

struct Curve {
    std::string name;
    std::vector<double> x = {};
    std::vector<double> y = {};
    /// An interval around each y, drawn as a band. Empty for none.
    std::vector<double> low = {};
    std::vector<double> high = {};
};

struct Axis {
    std::string label;
    /// Ascending; the first and last are the axis's ends.
    std::vector<double> ticks;
    bool logarithmic = false;
};

/// Round ticks from 0 to at least `top`.
std::vector<double> ticks_up_to(double top);

/// A line chart as SVG, which needs no imaging library and scales into a paper.
std::string plot_svg(const std::string& title, const Axis& x, const Axis& y, const std::vector<Curve>& curves);

}  // namespace nodulekit
