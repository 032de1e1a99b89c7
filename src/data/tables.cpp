#include "nodulekit/data/tables.h"

#include <set>

#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/table.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

std::vector<Column> place_and(const std::vector<Column>& more) {
    std::vector<Column> columns{{"seriesuid"}, {"coordX"}, {"coordY"}, {"coordZ"}};
    columns.insert(columns.end(), more.begin(), more.end());
    return columns;
}

WorldPoint place_of(const TableRow& row) { return {row.number(1), row.number(2), row.number(3)}; }

template <class T>
T& entry_for(const TableRow& row, BySeries<T>& table) {
    const auto found = table.find(row.text(0));
    return found != table.end() ? found->second : table[std::string(row.text(0))];
}

std::string place_cells(std::string_view series, const WorldPoint& p) {
    return std::format("{},{:.3f},{:.3f},{:.3f}", csv_cell(series), p.x, p.y, p.z);
}

}  // namespace

BySeries<std::vector<Nodule>> read_annotations(const fs::path& path) {
    BySeries<std::vector<Nodule>> table;
    read_table(path, place_and({{"diameter_mm"}}), [&](const TableRow& row) {
        const Nodule nodule{place_of(row), row.number(4)};
        if (nodule.diameter_mm == 0 || nodule.diameter_mm > 500) {
            throw Error("a diameter of {} mm is impossible; -1 stands for an unknown one", nodule.diameter_mm);
        }
        entry_for(row, table).push_back(nodule);
    });
    return table;
}

BySeries<Labels> read_labels(const fs::path& annotations, const fs::path& excluded) {
    BySeries<Labels> labels;
    for (const auto& [path, kind] :
         {std::pair{annotations, &Labels::nodules}, std::pair{excluded, &Labels::excluded}}) {
        if (!path.empty()) {
            for (auto& [series, nodules] : read_annotations(path)) {
                labels[series].*kind = std::move(nodules);
            }
        }
    }
    return labels;
}

BySeries<std::vector<Finding>> read_findings(const fs::path& path, Diameters diameters) {
    BySeries<std::vector<Finding>> table;
    read_table(path, place_and({{"probability"}, {"diameter_mm", false}}), [&](const TableRow& row) {
        const bool sized = diameters == Diameters::wanted && row.has(5);
        entry_for(row, table).push_back({place_of(row), row.number(4), sized ? row.number(5) : 0});
    });
    return table;
}

std::vector<std::string> read_series_list(const fs::path& path) {
    std::vector<std::string> series = read_list(path, "seriesuid");
    std::set<std::string> seen;
    const std::size_t repeats = std::erase_if(series, [&](const std::string& id) { return !seen.insert(id).second; });
    if (repeats > 0) {
        log::warning("{}: {} repeat an earlier one; each series counts once", path.string(), counted(repeats, "row"));
    }
    if (series.empty()) {
        throw Error("{}: lists no series", path.string());
    }
    return series;
}

std::string annotation_row(std::string_view series, const Nodule& nodule) {
    return std::format("{},{:.3f}", place_cells(series, nodule.centre), nodule.diameter_mm);
}

std::string annotation_rows(std::string_view series, const std::vector<Nodule>& nodules) {
    std::string text;
    for (const Nodule& nodule : nodules) {
        text += annotation_row(series, nodule) + "\n";
    }
    return text;
}

std::string finding_row(std::string_view series, const Finding& finding) {
    // Enough digits that neither very high nor very low scores become ties.
    return std::format("{},{:.9f},{:.2f}", place_cells(series, finding.centre), finding.probability,
                       finding.diameter_mm);
}

std::string series_list_text(const std::vector<std::string>& series) {
    std::string text;
    for (const std::string& id : series) {
        text += csv_cell(id) + "\n";
    }
    return text;
}

}  // namespace nodulekit
