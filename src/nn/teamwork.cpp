#include "nn/teamwork.h"

#include <ATen/DeviceAccelerator.h>
#include <dlfcn.h>

#include "nodulekit/base/error.h"
#include "nodulekit/base/team.h"

namespace nodulekit::nn {
namespace {

/// NCCL comes with LibTorch's CUDA build, but its header needs the CUDA toolkit. These are the four functions and two
/// constants of its stable interface that we use.
struct NcclId {
    std::array<char, 128> bytes;
};

constexpr int nccl_float32 = 7;
constexpr int nccl_sum = 0;

template <class Function>
Function* nccl_function(const char* name) {
    static void* const library = dlopen("libnccl.so.2", RTLD_NOW);
    if (library == nullptr) {
        throw Error("training on several GPUs needs NCCL, and libnccl.so.2 cannot be loaded");
    }
    return reinterpret_cast<Function*>(dlsym(library, name));
}

template <class... Arguments>
void call_nccl(const char* name, Arguments... arguments) {
    if (const int status = nccl_function<int(Arguments...)>(name)(arguments...); status != 0) {
        throw Error("{}: {}", name, nccl_function<const char*(int)>("ncclGetErrorString")(status));
    }
}

}  // namespace

std::function<void(const at::Tensor&)> nccl_sum_on(const torch::Device& device) {
    at::accelerator::setDeviceIndex(device.index());
    NcclId id{};
    if (team().leads()) {
        call_nccl("ncclGetUniqueId", &id);
    }
    void* communicator = nullptr;
    call_nccl("ncclCommInitRank", &communicator, team().size, team().leaders(id), team().rank);
    return [communicator](const at::Tensor& values) {
        // On the default stream, as all of the trainer's work is, so nothing needs to wait.
        call_nccl("ncclAllReduce", values.data_ptr(), values.data_ptr(), static_cast<std::size_t>(values.numel()),
                  nccl_float32, nccl_sum, communicator, static_cast<void*>(nullptr));
    };
}

void follow_leader(const NamedTensors& tensors) {
    for (const auto& entry : team().size > 1 ? tensors : NamedTensors{}) {
        const at::Tensor copy = entry.second.cpu().contiguous();
        team().follow({static_cast<std::byte*>(copy.data_ptr()), copy.nbytes()});
        entry.second.copy_(copy);
    }
}

GradientAverager::GradientAverager(const torch::Device& device)
    : sum_(device.is_cuda() && team().size > 1 ? nccl_sum_on(device) : [](const at::Tensor& values) {
          team().sum(records_in<float>(values));
      }) {}

void GradientAverager::operator()(std::vector<at::Tensor> parameters) const {
    if (team().size == 1) {
        return;
    }
    std::int64_t count = 0;
    std::ranges::for_each(parameters, [&](const at::Tensor& parameter) { count += parameter.numel(); });
    // One message. The gradients become views of it, each laid out as its parameter is.
    const at::Tensor all = at::zeros({count}, parameters.front().options());
    std::int64_t start = 0;
    for (at::Tensor& parameter : parameters) {
        const at::Tensor own = all.as_strided(parameter.sizes(), parameter.strides(), start);
        if (parameter.grad().defined()) {
            own.copy_(parameter.grad());
        }
        parameter.mutable_grad() = own;
        start += parameter.numel();
    }
    sum_(all);
    all.div_(team().size);
}

}  // namespace nodulekit::nn
