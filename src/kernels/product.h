#pragma once

#include "kernels/kernels.h"

/// Small matrix products on operands that are already laid out for them. A BLAS call would spend about as long on
/// packing its operands as on multiplying them.
namespace nodulekit::kernels {

constexpr Size panel_width = 2 * lane_count;

/// A right-hand operand is stored in panels of `panel_width` columns, the last of which may be half as wide.
struct Panels {
    Size rows;
    Size columns;

    [[nodiscard]] Size place(Size row, Size column) const {
        const Size first = column / panel_width * panel_width;
        return first * rows + row * (columns - first < panel_width ? lane_count : panel_width) + column - first;
    }
};

struct LeftOperand {
    const float* values;
    /// An even number.
    Size rows;
    Size row_step;
    Size column_step;
};

/// `result` is row-major. With `add`, the product is added to it.
void multiply(const LeftOperand& left, const float* right, const Panels& panels, float* result, bool add);

}  // namespace nodulekit::kernels
