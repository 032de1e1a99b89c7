#include <algorithm>
#include <vector>

#include "kernels/lanes.h"
#include "nodulekit/base/parallel.h"

namespace nodulekit::kernels {
namespace {

/// A piece stays in the first-level cache while its channels are taken in turn, and is short enough to sum in fp32.
constexpr Size piece_values = 2048;
constexpr Size pieces_per_task = 32;

struct Task {
    Size number;
    /// Where its group starts in a [groups][channels] array.
    Size group_start;
    /// Places in the maps.
    Size begin;
    Size end;
};

Size piece_size(const Rows& shape) { return std::max<Size>(8, piece_values / shape.channels) * shape.channels; }

Size tasks_per_group(const Rows& shape) {
    return (shape.rows * shape.channels - 1) / (pieces_per_task * piece_size(shape)) + 1;
}

template <class Work>
void for_tasks(const Rows& shape, const Work& work) {
    const Size per_group = tasks_per_group(shape);
    const Size group_size = shape.rows * shape.channels;
    const Size task_size = pieces_per_task * piece_size(shape);
    parallel_for(static_cast<int>(shape.groups * per_group), [&](int number) {
        const Size group = number / per_group;
        const Size begin = group * group_size + number % per_group * task_size;
        work(Task{number, group * shape.channels, begin, std::min(begin + task_size, (group + 1) * group_size)});
    });
}

template <class Work>
void for_lanes(const Rows& shape, const Work& work) {
    for_tasks(shape, [work, channels = shape.channels](const Task task) {
        for (Size row = task.begin; row < task.end; row += channels) {
            for_registers(channels,
                          [&](auto kind, Size channel) { work(kind, row + channel, task.group_start + channel); });
        }
    });
}

template <class V>
V passed_back(const GatedGradient& g, Size place) {
    return gate(load<V>(g.gradient + place), load<V>(g.output + place), g.slope);
}

}  // namespace

void column_sums(const Rows& shape, const GatedGradient& g, const float* x, double* sums) {
    const Size channels = shape.channels;
    const Size per_group = tasks_per_group(shape);
    // Each task has sums of its own, so that the order of adding does not depend on the threads.
    std::vector<float> parts(static_cast<std::size_t>(shape.groups * per_group * 2 * channels));
    for_tasks(shape, [&, piece = piece_size(shape)](const Task task) {
        float* own = parts.data() + task.number * 2 * channels;
        for (Size begin = task.begin; begin < task.end; begin += piece) {
            const Size end = std::min(task.end, begin + piece);
            for_registers(channels, [&]<class V>(V /*kind*/, Size channel) {
                V plain{};
                V weighted{};
                for (Size place = begin + channel; place < end; place += channels) {
                    const V value = passed_back<V>(g, place);
                    plain += value;
                    weighted += value * load<V>(x + place);
                }
                store(own + channel, load<V>(own + channel) + plain);
                store(own + channels + channel, load<V>(own + channels + channel) + weighted);
            });
        }
    });
    std::fill_n(sums, 2 * shape.groups * channels, 0.0);
    for (Size part = 0; part < 2 * shape.groups * per_group; ++part) {
        double* total = sums + (part % 2 * shape.groups + part / 2 / per_group) * channels;
        std::transform(total, total + channels, parts.data() + part * channels, total, std::plus{});
    }
}

void rescale(const Rows& shape, const float* x, const float* scale, const Finish& steps, float* output) {
    for_lanes(shape, [=]<class V>(V /*kind*/, Size place, Size channel) {
        store(output + place, finish(load<V>(x + place) * load<V>(scale + channel), steps, place, channel));
    });
}

void combine(const Rows& shape, const GatedGradient& g, const float* x, const float* factors, float* output,
             float* passed) {
    for_lanes(shape, [=, step = shape.groups * shape.channels]<class V>(V /*kind*/, Size place, Size channel) {
        const V value = passed_back<V>(g, place);
        const float* own = factors + channel;
        store(output + place,
              value * load<V>(own) + load<V>(x + place) * load<V>(own + step) + load<V>(own + 2 * step));
        if (passed != nullptr) {
            store(passed + place, value);
        }
    });
}

}  // namespace nodulekit::kernels
