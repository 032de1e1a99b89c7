#include <algorithm>

#include "kernels/lanes.h"
#include "kernels/product.h"
#include "kernels/sharing.h"
#include "nodulekit/base/parallel.h"

namespace nodulekit::kernels {
namespace {

constexpr Size block_cells = 96;

Size cell_count(const Extent& extent) { return extent.samples * extent.depth * extent.height * extent.width; }

struct Cell {
    Size sample;
    Size z;
    Size y;
    Size x;

    Cell(const Extent& extent, Size number)
        : sample(number / extent.width / extent.height / extent.depth),
          z(number / extent.width / extent.height % extent.depth),
          y(number / extent.width % extent.height),
          x(number % extent.width) {}

    void advance(const Extent& extent) {
        if (++x == extent.width) {
            *this = Cell(extent, ((sample * extent.depth + z) * extent.height + y + 1) * extent.width);
        }
    }
};

/// For each cell from `begin` to `end`: `gather` fills a row, the row is multiplied by `packed`, and `scatter` takes
/// the result.
template <class Gather, class Scatter>
void multiply_range(const Extent& extent, Size begin, Size end, const Panels& panels, const float* packed,
                    const Gather& gather, const Scatter& scatter) {
    const Matrices rows(1, block_cells * panels.rows);
    const Matrices results(1, block_cells * panels.columns);
    for (Size first = begin; first < end; first += block_cells) {
        const Size count = std::min(block_cells, end - first);
        Cell cell(extent, first);
        for (Size i = 0; i < count; ++i, cell.advance(extent)) {
            gather(cell, first + i, rows[0] + i * panels.rows);
        }
        std::fill_n(rows[0] + count * panels.rows, count % 2 * panels.rows, 0.0F);
        multiply({rows[0], count + count % 2, panels.rows, 1}, packed, panels, results[0], false);
        cell = Cell(extent, first);
        for (Size i = 0; i < count; ++i, cell.advance(extent)) {
            scatter(cell, first + i, results[0] + i * panels.columns);
        }
    }
}

template <class Gather, class Scatter>
void multiply_cells(const Extent& extent, const Panels& panels, const float* packed, const Gather& gather,
                    const Scatter& scatter) {
    const Size cells = cell_count(extent);
    const Size per_task = block_cells * std::clamp<Size>(cells / block_cells / 16 / thread_count(), 1, 16);
    for_ranges(cells, per_task,
               [&](Size begin, Size end) { multiply_range(extent, begin, end, panels, packed, gather, scatter); });
}

/// Each row of the kernel's taps over an output cell is one run of values in the input maps. `visit(tap, place, count)`
/// gets the part that lies inside them.
template <class Visit>
void for_runs(const Sweep& sweep, const Extent& extent, const Cell& cell, const Visit& visit) {
    const Size front = cell.z * sweep.depth_stride - (sweep.planar ? 0 : sweep.padding);
    const Size top = cell.y * sweep.stride - sweep.padding;
    const Size left = cell.x * sweep.stride - sweep.padding;
    const Size x = std::max<Size>(left, 0);
    const Size count = (std::min(left + sweep.kernel, extent.width) - x) * sweep.in;
    for (Size z = std::max<Size>(front, 0); z < std::min(front + sweep.planes(), extent.depth); ++z) {
        for (Size y = std::max<Size>(top, 0); y < std::min(top + sweep.kernel, extent.height); ++y) {
            visit((((z - front) * sweep.kernel + y - top) * sweep.kernel + x - left) * sweep.in,
                  (((cell.sample * extent.depth + z) * extent.height + y) * extent.width + x) * sweep.in, count);
        }
    }
}

bool reaches_padding(const Sweep& sweep, const Extent& extent, const Cell& cell) {
    const auto reaches = [&](Size at, Size cells) {
        return at < sweep.padding || at - sweep.padding + sweep.kernel > cells;
    };
    return reaches(cell.x * sweep.stride, extent.width) || reaches(cell.y * sweep.stride, extent.height) ||
           (!sweep.planar && reaches(cell.z * sweep.depth_stride, extent.depth));
}

/// Runs are too short to be worth a call of memcpy.
void copy_run(const float* from, Size count, float* to) {
    if (count >= lane_count) {
#pragma GCC unroll 2
        for (Size i = 0; i < count - lane_count; i += lane_count) {
            store(to + i, load(from + i));
        }
        store(to + count - lane_count, load(from + count - lane_count));
    } else if (count >= 4) {
        std::memcpy(to, from, 4 * sizeof(float));
        std::memcpy(to + count - 4, from + count - 4, 4 * sizeof(float));
    } else if (count > 0) {
        to[0] = from[0];
        to[count / 2] = from[count / 2];
        to[count - 1] = from[count - 1];
    }
}

[[gnu::always_inline]] inline void gather_taps(const Sweep& sweep, const Extent& extent, const Cell& cell,
                                               const float* input, float* row) {
    if (reaches_padding(sweep, extent, cell)) {
        std::fill_n(row, sweep.inputs(), 0.0F);
        for_runs(sweep, extent, cell,
                 [=](Size tap, Size place, Size count) { copy_run(input + place, count, row + tap); });
        return;
    }
    const Size run = sweep.kernel * sweep.in;
    const Size row_step = extent.width * sweep.in;
    const Size front = cell.sample * extent.depth + cell.z * sweep.depth_stride - (sweep.planar ? 0 : sweep.padding);
    const float* plane = input + (front * extent.height + cell.y * sweep.stride - sweep.padding) * row_step +
                         (cell.x * sweep.stride - sweep.padding) * sweep.in;
    for (Size z = sweep.planes(); z > 0; --z, plane += extent.height * row_step) {
        for (Size y = 0; y < sweep.kernel; ++y, row += run) {
            copy_run(plane + y * row_step, run, row);
        }
    }
}

/// The weights' gradient from the output cells `begin` to `end`.
void sum_cells(const Sweep& sweep, const Extent& extent, Size begin, Size end, const float* input,
               const float* output_gradient, float* gradient) {
    const Extent outputs = sweep.output_of(extent);
    const Size taps = (sweep.inputs() + lane_count - 1) / lane_count * lane_count;
    const Size block = std::clamp<Size>(sweep.out, block_cells, 4 * block_cells);
    const Size out_step = Matrices::step_for(sweep.out);  // The product walks down the columns.
    const Matrices inputs(1, block * taps);
    const Matrices upstream(1, block * out_step);
    const Matrices padded(taps == sweep.inputs() ? 0 : 1, sweep.out * taps);
    float* sums = taps == sweep.inputs() ? gradient : padded[0];
    constexpr Size rows_per_task = 48;
    for (Size first = begin; first < end; first += block) {
        const Panels panels{std::min(block, end - first), taps};
        for_ranges(panels.rows, rows_per_task, [&](Size from, Size to) {
            const Matrices row(1, taps);
            std::fill_n(row[0], taps, 0.0F);
            Cell cell(outputs, first + from);
            for (Size i = from; i < to; ++i, cell.advance(outputs)) {
                gather_taps(sweep, extent, cell, input, row[0]);
                for_registers(taps, [&]<class V>(V /*kind*/, Size tap) {
                    store(inputs[0] + panels.place(i, tap), load<V>(row[0] + tap));
                });
                copy_run(output_gradient + (first + i) * sweep.out, sweep.out, upstream[0] + i * out_step);
            }
        });
        for_ranges(sweep.out, rows_per_task, [&](Size from, Size to) {
            multiply({upstream[0] + from, to - from, 1, out_step}, inputs[0], panels, sums + from * taps,
                     first > begin);
        });
    }
    for (Size channel = 0; sums != gradient && channel < sweep.out; ++channel) {
        std::copy_n(sums + channel * taps, sweep.inputs(), gradient + channel * sweep.inputs());
    }
}

}  // namespace

void pack_weights(Size outputs, Size inputs, const float* weights, bool transposed, float* packed) {
    const Panels panels{inputs, outputs};
    for_ranges(outputs, panel_width * std::max<Size>(transposed ? 4 : 1, 4096 / inputs), [=](Size begin, Size end) {
        for (Size input = 0; input < inputs; ++input) {
            for (Size first = begin; first < end; first += lane_count) {
                store(packed + panels.place(input, first), transposed
                                                               ? load(weights + input * outputs + first)
                                                               : load_spaced(weights + first * inputs + input, inputs));
            }
        }
    });
}

Extent Sweep::output_of(const Extent& input) const {
    const Size lost = kernel - 2 * padding;
    return {input.samples, (input.depth - (planar ? 1 : lost)) / depth_stride + 1, (input.height - lost) / stride + 1,
            (input.width - lost) / stride + 1};
}

void convolve(const Sweep& sweep, const Extent& extent, const float* input, const float* packed, const Finish& steps,
              float* output) {
    const auto gather = [=](const Cell& cell, Size /*number*/, float* row) {
        gather_taps(sweep, extent, cell, input, row);
    };
    const auto scatter = [=](const Cell& /*cell*/, Size number, const float* result) {
        for_registers(sweep.out, [&]<class V>(V /*kind*/, Size channel) {
            const Size place = number * sweep.out + channel;
            store(output + place, finish(load<V>(result + channel), steps, place, channel));
        });
    };
    multiply_cells(sweep.output_of(extent), {sweep.inputs(), sweep.out}, packed, gather, scatter);
}

void input_gradient(const Sweep& sweep, const Extent& extent, const float* output_gradient, const float* packed,
                    float* gradient) {
    const Extent outputs = sweep.output_of(extent);
    const Size cells = cell_count(outputs) / extent.samples;
    const Size values = cell_count(extent) / extent.samples * sweep.in;
    const auto gather = [=](const Cell& /*cell*/, Size number, float* row) {
        copy_run(output_gradient + number * sweep.out, sweep.out, row);
    };
    const auto scatter = [=](const Cell& cell, Size /*number*/, const float* result) {
        for_runs(sweep, extent, cell, [=](Size tap, Size place, Size count) {
            for_registers(count, [&]<class V>(V /*kind*/, Size i) {
                store(gradient + place + i, load<V>(gradient + place + i) + load<V>(result + tap + i));
            });
        });
    };
    // Neighbouring cells add to the same values, so a sample stays with one thread.
    parallel_for(static_cast<int>(extent.samples), [&](int sample) {
        std::fill_n(gradient + sample * values, values, 0.0F);
        multiply_range(outputs, sample * cells, (sample + 1) * cells, {sweep.out, sweep.inputs()}, packed, gather,
                       scatter);
    });
}

void weight_gradient(const Sweep& sweep, const Extent& extent, const float* input, const float* output_gradient,
                     float* gradient) {
    const Size cells = cell_count(sweep.output_of(extent));
    const Size size = sweep.inputs() * sweep.out;
    // Threads share out the cells, each with sums of its own, unless the sums are too large for that to pay.
    const Size parts = size > (1 << 18) ? 1 : std::clamp<Size>(cells / block_cells, 1, thread_count());
    sum_parts(parts, size, gradient, [&](Size part, float* sums) {
        sum_cells(sweep, extent, cells * part / parts, cells * (part + 1) / parts, input, output_gradient, sums);
    });
}

void upsample(const Upsampling& layer, const Extent& extent, const float* input, const float* packed,
              const Finish& steps, const float* skip, float* output) {
    constexpr Size finer_cells = 8;
    const auto gather = [=](const Cell& /*cell*/, Size number, float* row) {
        std::copy_n(input + number * layer.in, layer.in, row);
    };
    const auto scatter = [=](const Cell& cell, Size /*number*/, const float* result) {
        for (Size i = 0; i < finer_cells; ++i) {
            const Size plane = 2 * (cell.sample * extent.depth + cell.z) + i / 4;
            const Size finer =
                (2 * (plane * extent.height + cell.y) + i / 2 % 2) * 2 * extent.width + 2 * cell.x + i % 2;
            float* to = output + finer * (layer.out + layer.skipped);
            for (Size channel = 0; channel < layer.out; channel += lane_count) {
                store(to + channel, finish(load(result + i * layer.out + channel), steps, 0, channel));
            }
            std::copy_n(skip + finer * layer.skipped, layer.skipped, to + layer.out);
        }
    };
    multiply_cells(extent, {layer.in, finer_cells * layer.out}, packed, gather, scatter);
}

}  // namespace nodulekit::kernels
