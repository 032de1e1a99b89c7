#include <format>

#include "nodulekit/base/plot.h"
#include "nodulekit/training/checkpoint.h"

namespace nodulekit {
namespace {

double mean_of(const MetricsRow& row, const std::string& term) {
    const auto found = row.loss_sums.find(term);
    return found == row.loss_sums.end() ? 0 : found->second / static_cast<double>(row.steps);
}

std::string metrics_csv(const std::vector<MetricsRow>& rows) {
    std::string text = "step,minutes,learning_rate,loss";
    for (const auto& term : rows.back().loss_sums) {
        text += "," + term.first;
    }
    text += ",validation_cpm\n";
    for (const MetricsRow& row : rows) {
        text += std::format("{},{:.2f},{:.4g},{:.5g}", row.moment.step, row.moment.seconds / 60, row.learning_rate,
                            row.mean_loss());
        for (const auto& term : rows.back().loss_sums) {
            text += std::format(",{:.5g}", mean_of(row, term.first));
        }
        text += row.validation_cpm < 0 ? ",\n" : std::format(",{:.4f}\n", row.validation_cpm);
    }
    return text;
}

std::string loss_plot(const std::vector<MetricsRow>& rows) {
    Curve total{"loss"};
    Curve cpm{"validation CPM"};
    for (const MetricsRow& row : rows) {
        total.x.push_back(static_cast<double>(row.moment.step));
        total.y.push_back(row.mean_loss());
        if (row.validation_cpm >= 0) {
            cpm.x.push_back(total.x.back());
            cpm.y.push_back(row.validation_cpm);
        }
    }
    std::vector<Curve> curves{total};
    for (const auto& term : rows.back().loss_sums) {
        Curve& curve = curves.emplace_back(Curve{term.first, total.x});
        std::ranges::transform(rows, std::back_inserter(curve.y),
                               [&](const MetricsRow& row) { return mean_of(row, term.first); });
    }
    if (!cpm.x.empty()) {
        curves.push_back(cpm);
    }
    // The first steps' huge losses would flatten the rest.
    const double top = std::max(1.0, std::ranges::max(std::span(total.y).subspan(total.y.size() / 50)));
    return plot_svg("Training", {"step", ticks_up_to(total.x.back())},
                    {"mean since the previous point", ticks_up_to(top)}, curves);
}

}  // namespace

double MetricsRow::mean_loss() const {
    double sum = 0;
    for (const auto& term : loss_sums) {
        sum += mean_of(*this, term.first);
    }
    return sum;
}

void write_metrics(const std::vector<MetricsRow>& rows, const fs::path& folder) {
    if (!rows.empty()) {
        write_file(folder / "metrics.csv", metrics_csv(rows));
        write_file(folder / "loss.svg", loss_plot(rows));
    }
}

}  // namespace nodulekit
