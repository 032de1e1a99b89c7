#include <map>
#include <set>

#include "imaging/dcmtk.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/text.h"

namespace nodulekit {
namespace {

/// Positions are written with few digits; differences below this are rounding.
constexpr double rounding_mm = 0.06;
/// One lost slice is bridged. A gap beyond both of these could hide a nodule, and is refused.
constexpr double widest_gap_ratio = 2.6;
constexpr double always_bridged_mm = 4.1;

using Slices = std::vector<const DicomSlice*>;

bool same_frame(const DicomSlice& a, const DicomSlice& b) {
    return a.columns == b.columns && a.rows == b.rows &&
           length(a.column_step_mm - b.column_step_mm) * a.columns < 0.5 &&
           length(a.row_step_mm - b.row_step_mm) * a.rows < 0.5;
}

/// The slices that share the commonest size and orientation. The others are scouts and reformats.
Slices main_stack(const DicomSeries& series) {
    constexpr std::size_t max_stacks = 256;
    std::vector<Slices> stacks;
    for (const DicomSlice& slice : series.slices) {
        const auto stack = std::ranges::find_if(stacks, [&](const Slices& s) { return same_frame(*s.front(), slice); });
        (stack == stacks.end() ? stacks.emplace_back() : *stack).push_back(&slice);
        if (stacks.size() > max_stacks) {
            throw UnsuitableScan("{}: its images share no size and orientation, so they are no volume",
                                 series.folder.string());
        }
    }
    return std::ranges::max(stacks, {}, &Slices::size);
}

void decode(const std::vector<dicom::Destination>& slices) {
    std::map<fs::path, std::vector<dicom::Destination>> by_file;
    for (const dicom::Destination& slice : slices) {
        by_file[slice.slice->file].push_back(slice);
    }
    std::vector<std::span<const dicom::Destination>> files;
    files.reserve(by_file.size());
    for (const auto& entry : by_file) {
        files.emplace_back(entry.second);
    }
    parallel_for(files.size(), [&](std::size_t i) { dicom::decode_frames(files[i]); });
}

/// Slices in order along their normal, one for each position.
struct Stack {
    Slices slices;
    std::vector<double> heights_mm;
    /// Further slices at a position, with the index of the one that is kept.
    std::vector<std::pair<const DicomSlice*, int>> repeats;
};

Stack order_slices(Slices slices) {
    const Vector normal = unit(cross(slices.front()->column_step_mm, slices.front()->row_step_mm));
    const auto height = [&](const DicomSlice* slice) { return dot(slice->position - WorldPoint{}, normal); };
    std::ranges::stable_sort(slices, {}, height);
    Stack stack;
    for (const DicomSlice* slice : slices) {
        if (!stack.slices.empty() && height(slice) - stack.heights_mm.back() < rounding_mm) {
            stack.repeats.emplace_back(slice, static_cast<int>(stack.slices.size()) - 1);
        } else {
            stack.slices.push_back(slice);
            stack.heights_mm.push_back(height(slice));
        }
    }
    return stack;
}

std::vector<double> checked_gaps(const Stack& stack) {
    std::vector<double> gaps;
    for (std::size_t i = 1; i < stack.heights_mm.size(); ++i) {
        gaps.push_back(stack.heights_mm[i] - stack.heights_mm[i - 1]);
    }
    for (std::size_t i = 0; i < gaps.size() && gaps.size() > 1; ++i) {
        // Against its neighbours, since a series may change its spacing part of the way down.
        const double neighbour = std::max(i > 0 ? gaps[i - 1] : 0, i + 1 < gaps.size() ? gaps[i + 1] : 0);
        if (gaps[i] > std::max(widest_gap_ratio * neighbour, always_bridged_mm) || gaps[i] > 15) {
            throw Error("{}: a gap of {:.1f} mm follows, up to {}; slices are missing", stack.slices[i]->file.string(),
                        gaps[i], stack.slices[i + 1]->file.filename().string());
        }
    }
    return gaps;
}

/// The grid that the slices would have if evenly spaced. Its third axis follows their positions, so it leans with a
/// tilted gantry.
Grid even_grid(const Stack& stack) {
    const DicomSlice& first = *stack.slices.front();
    const Vector span = stack.slices.back()->position - first.position;
    const double span_mm = stack.heights_mm.back() - stack.heights_mm.front();
    for (std::size_t i = 0; i < stack.slices.size(); ++i) {
        const WorldPoint expected =
            first.position + span * ((stack.heights_mm[i] - stack.heights_mm.front()) / span_mm);
        if (const double aside_mm = length(stack.slices[i]->position - expected); aside_mm > 0.5) {
            throw Error("{}: lies {:.1f} mm to the side of the other slices", stack.slices[i]->file.string(), aside_mm);
        }
    }
    const auto count = static_cast<double>(stack.slices.size());
    return with_context(first.file.string(), [&] {
        return Grid(checked_size(first.columns, first.rows, count), first.position,
                    {first.column_step_mm, first.row_step_mm, span * (1 / (count - 1))});
    });
}

void require_identical_repeats(const Stack& stack, const CtVolume& hu) {
    parallel_for(stack.repeats.size(), [&](std::size_t i) {
        const auto& [repeat, kept] = stack.repeats[i];
        std::vector<std::int16_t> values(hu.slice(kept).size());
        dicom::decode_frames(std::array{dicom::Destination{repeat, values}});
        if (!std::ranges::equal(values, hu.slice(kept))) {
            throw Error("{}: has the position of {} but other pixels", repeat->file.string(),
                        stack.slices[static_cast<std::size_t>(kept)]->file.string());
        }
    });
}

bool evenly_spaced(const std::vector<double>& heights_mm) {
    const double gap_mm = (heights_mm.back() - heights_mm.front()) / static_cast<double>(heights_mm.size() - 1);
    double expected_mm = heights_mm.front() - gap_mm;
    return std::ranges::all_of(heights_mm,
                               [&](double mm) { return std::abs(mm - (expected_mm += gap_mm)) < 2 * rounding_mm; });
}

/// Interpolates between the slices at their true heights.
CtVolume respace(const CtVolume& hu, const std::vector<double>& heights_mm, double gap_mm) {
    const double span_mm = heights_mm.back() - heights_mm.front();
    const double gaps = std::max(1.0, std::round(span_mm / gap_mm));
    const Grid& grid = hu.grid();
    CtVolume result(Grid(checked_size(grid.size().x, grid.size().y, gaps + 1), grid.origin(),
                         {grid.step_mm(0), grid.step_mm(1), grid.step_mm(2) * ((grid.size().z - 1) / gaps)}));
    parallel_for(result.size().z, [&](int z) {
        const double height_mm = heights_mm.front() + span_mm * z / gaps;
        const auto above = std::upper_bound(heights_mm.begin() + 1, heights_mm.end() - 1, height_mm);
        const auto weight = static_cast<float>((height_mm - *(above - 1)) / (*above - *(above - 1)));
        const auto upper = static_cast<int>(above - heights_mm.begin());
        std::ranges::transform(hu.slice(upper - 1), hu.slice(upper), result.slice(z).begin(),
                               [=](float a, float b) { return rounded_hu(a + (b - a) * weight); });
    });
    return result;
}

/// For each of `count` evenly spaced slices, the number of the nearest real one. Empty unless every slice has its own.
std::vector<int> slice_numbers(const Stack& stack, int count) {
    std::set<std::optional<int>> distinct;
    std::ranges::transform(stack.slices, std::inserter(distinct, distinct.end()), &DicomSlice::number);
    if (distinct.size() < stack.slices.size() || distinct.contains(std::nullopt)) {
        return {};
    }
    const std::vector<double>& heights_mm = stack.heights_mm;
    std::vector<int> numbers;
    std::size_t nearest = 0;
    for (int z = 0; z < count; ++z) {
        const double height_mm = std::lerp(heights_mm.front(), heights_mm.back(), z / (count - 1.0));
        while (nearest + 1 < heights_mm.size() &&
               heights_mm[nearest + 1] - height_mm < height_mm - heights_mm[nearest]) {
            ++nearest;
        }
        numbers.push_back(stack.slices[nearest]->number.value_or(0));
    }
    return numbers;
}

}  // namespace

Slices dicom::ordered_slices(const DicomSeries& series) { return order_slices(main_stack(series)).slices; }

Scan read_dicom(const DicomSeries& series) {
    if (!series.damage.empty()) {
        throw Error("{}", series.damage.front());
    }
    const Stack stack = order_slices(main_stack(series));
    if (const std::size_t rest = series.slices.size() - stack.slices.size() - stack.repeats.size(); rest > 0) {
        log::info("{}: skipped {} of another size or orientation", series.folder.string(), counted(rest, "image"));
    }
    if (stack.slices.size() < 2) {
        throw UnsuitableScan("{}: is a single slice; a whole CT volume is needed", stack.slices.front()->file.string());
    }
    std::vector<double> gaps = checked_gaps(stack);
    Scan scan{series.uid, CtVolume(even_grid(stack)), series.patient_group};
    std::vector<dicom::Destination> destinations;
    destinations.reserve(stack.slices.size());
    for (const DicomSlice* slice : stack.slices) {
        destinations.push_back({slice, scan.hu.slice(static_cast<int>(destinations.size()))});
    }
    decode(destinations);
    if (!stack.repeats.empty()) {
        require_identical_repeats(stack, scan.hu);
        log::info("{}: dropped {} that repeat others", series.folder.string(), counted(stack.repeats.size(), "slice"));
    }
    if (!evenly_spaced(stack.heights_mm)) {
        std::ranges::sort(gaps);
        // The finer quarter sets the spacing, but slices that nearly coincide do not.
        const double gap_mm = std::max(gaps[gaps.size() / 4], gaps[gaps.size() / 2] / 2);
        scan.hu = with_context(series.folder.string(), [&] { return respace(scan.hu, stack.heights_mm, gap_mm); });
        scan.cautions.push_back(
            std::format("slices are {:.3g} to {:.3g} mm apart, and were resampled from their positions", gaps.front(),
                        gaps.back()));
    }
    scan.slice_numbers = slice_numbers(stack, scan.hu.size().z);
    return scan;
}

}  // namespace nodulekit
