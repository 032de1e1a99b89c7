#include "kernels/product.h"

#include <array>

#include "kernels/lanes.h"

namespace nodulekit::kernels {
namespace {

/// Six rows of two registers each, with their operands, fill AVX2's sixteen registers.
constexpr Size block_rows = 6;

template <Size Height, Size Width>
void multiply_block(const LeftOperand& left, const float* panel, const Panels& panels, float* result, bool add) {
    std::array<Lanes, Height * Width> sums{};
    const Size row_step = left.row_step;
    const float* column = left.values;
    const auto sum_at = [&](Size i) -> Lanes& { return sums[static_cast<std::size_t>(i)]; };
    const auto result_at = [&](Size i) { return result + i / Width * panels.columns + i % Width * lane_count; };
    if (add) {
#pragma GCC unroll 12
        for (Size i = 0; i < Height * Width; ++i) {
            sum_at(i) = load(result_at(i));
        }
    }
    for (Size k = 0; k < panels.rows; ++k, column += left.column_step, panel += Width * lane_count) {
#pragma GCC unroll 12
        for (Size i = 0; i < Height * Width; ++i) {
            sum_at(i) += column[i / Width * row_step] * load(panel + i % Width * lane_count);
        }
    }
#pragma GCC unroll 12
    for (Size i = 0; i < Height * Width; ++i) {
        store(result_at(i), sum_at(i));
    }
}

template <Size Width>
void multiply_panel(LeftOperand left, const float* panel, const Panels& panels, float* result, bool add) {
    for (; left.rows >= block_rows; left.rows -= block_rows) {
        multiply_block<block_rows, Width>(left, panel, panels, result, add);
        left.values += block_rows * left.row_step;
        result += block_rows * panels.columns;
    }
    if (left.rows == 4) {
        multiply_block<4, Width>(left, panel, panels, result, add);
    } else if (left.rows == 2) {
        multiply_block<2, Width>(left, panel, panels, result, add);
    }
}

}  // namespace

void multiply(const LeftOperand& left, const float* right, const Panels& panels, float* result, bool add) {
    for (Size column = 0; column < panels.columns; column += panel_width) {
        const float* panel = right + column * panels.rows;
        if (panels.columns - column < panel_width) {
            multiply_panel<1>(left, panel, panels, result + column, add);
        } else {
            multiply_panel<2>(left, panel, panels, result + column, add);
        }
    }
}

}  // namespace nodulekit::kernels
