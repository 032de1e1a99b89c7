#include "nodulekit/base/plot.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>

#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

constexpr double left = 70;
constexpr double right = 690;
constexpr double top = 44;
constexpr double bottom = 424;
constexpr double legend_top = bottom + 66;
constexpr double legend_row = 20;
// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};

double place(const Axis& axis, double value, double from, double to) {
    const auto scaled = [&](double v) { return axis.logarithmic ? std::log(v) : v; };
    const double low = axis.ticks.front();
    const double high = axis.ticks.back();
    return std::lerp(from, to, (scaled(std::clamp(value, low, high)) - scaled(low)) / (scaled(high) - scaled(low)));
}

std::string label(double x, double y, std::string_view anchor, std::string_view text, std::string_view style = "") {
    return std::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' {}>{}</text>\n", x, y, anchor, style,
                       markup_text(text));
}

std::string line(double x1, double y1, double x2, double y2, std::string_view colour, int width) {
    return std::format("<path d='M{:.1f},{:.1f}L{:.1f},{:.1f}' stroke='{}' stroke-width='{}'/>\n", x1, y1, x2, y2,
                       colour, width);
}

std::string draw_axes(const Axis& x, const Axis& y) {
    std::string svg;
    for (const double tick : x.ticks) {
        const double at = place(x, tick, left, right);
        svg += line(at, top, at, bottom, "#ddd", 1) + label(at, bottom + 18, "middle", std::format("{:g}", tick));
    }
    for (const double tick : y.ticks) {
        const double at = place(y, tick, bottom, top);
        svg += line(left, at, right, at, "#ddd", 1) + label(left - 8, at + 4, "end", std::format("{:g}", tick));
    }
    return svg + label((left + right) / 2, bottom + 40, "middle", x.label) +
           label(-(top + bottom) / 2, 20, "middle", y.label, "transform='rotate(-90)'");
}

std::string draw_curve(const Curve& curve, const Axis& x, const Axis& y, std::string_view colour) {
    const auto point = [&](std::size_t i, const std::vector<double>& values) {
        return std::format("{:.1f},{:.1f} ", place(x, curve.x[i], left, right), place(y, values[i], bottom, top));
    };
    std::string band;
    for (std::size_t i = 0; i < curve.low.size(); ++i) {
        band += point(i, curve.low);
    }
    for (std::size_t i = curve.high.size(); i-- > 0;) {
        band += point(i, curve.high);
    }
    std::string points;
    for (std::size_t i = 0; i < curve.y.size(); ++i) {
        points += point(i, curve.y);
    }
    return std::format(
        "<polygon points='{1}' fill='{0}' opacity='0.15'/>\n"
        "<polyline points='{2}' fill='none' stroke='{0}' stroke-width='2'/>\n",
        colour, band, points);
}

}  // namespace

std::vector<double> ticks_up_to(double top_value) {
    const double rough = std::max(top_value, 1e-9) / 8;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    const std::array steps{decade, 2 * decade, 5 * decade, 10 * decade};
    const double step = *std::ranges::lower_bound(steps.begin(), steps.end() - 1, rough);
    std::vector<double> ticks{0, step};
    while (ticks.back() < top_value - step * 1e-6) {
        ticks.push_back(static_cast<double>(ticks.size()) * step);
    }
    return ticks;
}

std::string plot_svg(const std::string& title, const Axis& x, const Axis& y, const std::vector<Curve>& curves) {
    std::string svg = std::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{}' height='{}' font-family='sans-serif' font-size='13'>\n"
        "<rect width='100%' height='100%' fill='white'/>\n",
        right + 30, legend_top + legend_row * static_cast<double>(curves.size()));
    svg += label((left + right) / 2, 26, "middle", title, "font-size='16'") + draw_axes(x, y);
    for (std::size_t i = 0; i < curves.size(); ++i) {
        const char* colour = colours.at(i % colours.size());
        const double row = legend_top + legend_row * static_cast<double>(i);
        svg += draw_curve(curves[i], x, y, colour) + line(left, row - 4, left + 24, row - 4, colour, 3) +
               label(left + 32, row, "start", curves[i].name);
    }
    return svg + "</svg>\n";
}

}  // namespace nodulekit
