#pragma once

#include <memory>
#include <new>

#include "kernels/kernels.h"
#include "nodulekit/base/memory.h"

/// Small matrix products on operands that are already laid out for them. A BLAS call would spend about as long on
/// packing its operands as on multiplying them.
namespace nodulekit::kernels {

constexpr Size panel_width = 2 * lane_count;

/// Room for operands or results, left uninitialised.
class Matrices {
public:
    /// The odd cache line keeps things that lie this far apart from all falling into one set of the cache.
    static constexpr Size step_for(Size values) { return (values + 31) / 32 * 32 + 16; }

    Matrices(Size count, Size values)
        : step_(step_for(values)),
          values_(static_cast<float*>(allocate_aligned(static_cast<std::size_t>(count * step_) * sizeof(float))),
                  free_aligned) {}

    float* operator[](Size number) const { return values_.get() + number * step_; }
    [[nodiscard]] Size step() const { return step_; }

private:
    Size step_;
    std::unique_ptr<float, void (*)(void*)> values_;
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
