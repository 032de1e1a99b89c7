#include "kernels/product.h"

#include <array>

#include "kernels/lanes.h"

namespace nodulekit::kernels {
namespace {

/// Neighbouring columns of the right operand, as registers.
struct Strip {
    const float* values;
    Size register_step;
    Size row_step;
};

template <class V, Size Height, Size Width>
void multiply_block(const LeftOperand& left, const Strip& right, const Panels& panels, float* result, bool add) {
    std::array<V, Height * Width> sums{};
    const Size row_step = left.row_step;
    const float* column = left.values;
    const float* row = right.values;
    const auto sum_at = [&](Size i) -> V& { return sums[static_cast<std::size_t>(i)]; };
    const auto result_at = [&](Size i) { return result + i / Width * panels.columns + i % Width * lanes_in<V>; };
    if (add) {
#pragma GCC unroll 24
        for (Size i = 0; i < Height * Width; ++i) {
            sum_at(i) = load<V>(result_at(i));
        }
    }
    for (Size k = 0; k < panels.rows; ++k, column += left.column_step, row += right.row_step) {
#pragma GCC unroll 24
        for (Size i = 0; i < Height * Width; ++i) {
            sum_at(i) += column[i / Width * row_step] * load<V>(row + i % Width * right.register_step);
        }
    }
#pragma GCC unroll 24
    for (Size i = 0; i < Height * Width; ++i) {
        store(result_at(i), sum_at(i));
    }
}

/// A block has at least twelve sums, which keep the multipliers busy, and leaves registers for its operands.
template <class V, Size Width, Size Height = (Width == 1 ? 12 : 6)>
void multiply_strip(LeftOperand left, const Strip& right, const Panels& panels, float* result, bool add) {
    for (; left.rows >= Height; left.rows -= Height) {
        multiply_block<V, Height, Width>(left, right, panels, result, add);
        left.values += Height * left.row_step;
        result += Height * panels.columns;
    }
    if constexpr (Height > 2) {
        multiply_strip<V, Width, Height == 12 ? 6 : Height - 2>(left, right, panels, result, add);
    }
}

}  // namespace

void multiply(const LeftOperand& left, const float* right, const Panels& panels, float* result, bool add) {
    Size column = 0;
    const auto take = [&]<class V, Size Width>(V /*kind*/, std::integral_constant<Size, Width> /*registers*/) {
        constexpr Size columns = Width * lanes_in<V>;
        const Size register_step = lanes_in<V> == panel_width ? panel_width * panels.rows : lanes_in<V>;
        for (; column + columns <= panels.columns; column += columns) {
            const Strip strip{right + column * panels.rows, register_step, std::min(columns, panel_width)};
            multiply_strip<V, Width>(left, strip, panels, result + column, add);
        }
    };
    if constexpr (lanes_in<WideLanes> == panel_width) {
        take(WideLanes{}, std::integral_constant<Size, 4>{});
        take(WideLanes{}, std::integral_constant<Size, 3>{});
        take(WideLanes{}, std::integral_constant<Size, 2>{});
        take(WideLanes{}, std::integral_constant<Size, 1>{});
    } else {
        take(Lanes{}, std::integral_constant<Size, 2>{});
    }
    take(Lanes{}, std::integral_constant<Size, 1>{});
}

}  // namespace nodulekit::kernels
