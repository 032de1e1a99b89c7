#pragma once

#include <memory>
#include <new>

#include "kernels/kernels.h"

/// Small matrix products on operands that are already laid out for them. A BLAS call would spend about as long on
/// packing its operands as on multiplying them.
namespace nodulekit::kernels {

constexpr Size panel_width = 2 * lane_count;

/// Room for operands or results, left uninitialised.
class Matrices {
public:
    /// The odd cache line keeps the matrices from all falling into one set of the cache.
    Matrices(Size count, Size values)
        : step_((values + 31) / 32 * 32 + 16),
          values_(static_cast<float*>(::operator new(static_cast<std::size_t>(count * step_) * sizeof(float), line))) {}

    float* operator[](Size number) const { return values_.get() + number * step_; }
    [[nodiscard]] Size step() const { return step_; }

private:
    static constexpr std::align_val_t line{64};

    struct Free {
        void operator()(float* values) const { ::operator delete(values, line); }
    };

    Size step_;
    std::unique_ptr<float, Free> values_;
};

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
