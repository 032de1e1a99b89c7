#include "nn/device.h"

#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <torch/cuda.h>
#include <unistd.h>

#include "nodulekit/base/error.h"
#include "nodulekit/base/memory.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/team.h"
#include "nodulekit/base/text.h"

namespace nodulekit::nn {
namespace {

/// AVX-512's bf16 instructions only double the speed of a multiplication. Winograd's algorithm, which needs fp32, saves
/// more than that on volumes, and less on slices.
bool cpu_prefers_bf16([[maybe_unused]] Maps maps) {
#ifdef __x86_64__
    return __builtin_cpu_supports("amx-bf16") || (maps == Maps::slices && __builtin_cpu_supports("avx512bf16"));
#else
    return false;
#endif
}

struct TensorAllocator : c10::Allocator {
    c10::DataPtr allocate(std::size_t count) override {
        void* block = count == 0 ? nullptr : allocate_aligned(count);
        return {block, block, free_aligned, c10::kCPU};
    }
    [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return free_aligned; }
    void copy_data(void* to, const void* from, std::size_t count) const override { default_copy_data(to, from, count); }
};

// As the library loads, since oneDNN frees a block with whichever allocator is in force by then.
[[maybe_unused]] const bool allocator_is_set = [] {
    static TensorAllocator allocator;
    c10::SetCPUAllocator(&allocator, 1);
    return true;
}();

torch::Device choose_device(const std::string& name) {
    if (name == "auto" && !torch::cuda::is_available()) {
        return torch::kCPU;
    }
    if (name == "auto" || (name == "cuda" && torch::cuda::is_available())) {
        // Processes that train together on one machine each take their own.
        return {torch::kCUDA, static_cast<c10::DeviceIndex>(team().local_rank % torch::cuda::device_count())};
    }
    const torch::Device device(name);
    const auto gpus = static_cast<unsigned char>(torch::cuda::device_count());
    if (device.is_cuda() && std::cmp_greater_equal(std::max<int>(device.index(), 0), gpus)) {
        throw Error("--device {}: this build sees {}; pass --device cpu, or rebuild on a machine with one", name,
                    counted(gpus, "GPU"));
    }
    return device;
}

}  // namespace

Device::Device(const Compute& compute, Maps maps) : where(choose_device(compute.device)) {
    at::set_num_threads(thread_count());
    // By default cuDNN would round fp32 to ten bits. Here fp32 means what it does on a CPU.
    at::globalContext().setAllowTF32CuDNN(false);
    const bool native =
        where.is_cuda() ? at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8() : cpu_prefers_bf16(maps);
    if (compute.precision == "bf16" || (compute.precision == "auto" && native)) {
        precision = at::kBFloat16;
    }
}

Budget Device::budget() const {
    const double narrowing = precision == at::kFloat ? 1 : 1.6;
    if (where.is_cuda()) {
        const std::size_t bytes = at::accelerator::getMemoryInfo(std::max<c10::DeviceIndex>(where.index(), 0)).second;
        return {0.8 * narrowing * static_cast<double>(bytes), 10e12 * narrowing};
    }
    const auto bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    return {0.4 * narrowing * bytes, 100e9 * narrowing * thread_count()};
}

std::string Device::description() const {
    return std::format("{}, {}, {}", where.str(), precision == at::kFloat ? "fp32" : "bf16",
                       counted(static_cast<std::size_t>(thread_count()), "thread"));
}

}  // namespace nodulekit::nn
