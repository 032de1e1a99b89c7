#include "nn/device.h"

#include <ATen/DeviceAccelerator.h>
#include <ATen/Parallel.h>
#include <torch/cuda.h>
#include <unistd.h>

#include "nodulekit/base/error.h"
#include "nodulekit/base/parallel.h"
#include "nodulekit/base/team.h"
#include "nodulekit/base/text.h"

namespace nodulekit::nn {
namespace {

/// Without these instructions bf16 is emulated, and far slower than fp32.
bool cpu_has_bf16() {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx512bf16");
#else
    return false;
#endif
}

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

Device::Device(const Compute& compute) : where(choose_device(compute.device)) {
    at::set_num_threads(thread_count());
    const bool native =
        where.is_cuda() ? at::detail::getCUDAHooks().supportsBFloat16ConvolutionWithCuDNNv8() : cpu_has_bf16();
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
