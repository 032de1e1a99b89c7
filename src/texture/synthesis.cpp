#include "nodulekit/tasks/synthesis.h"

#include "nn/device.h"
#include "nodulekit/base/error.h"
#include "nodulekit/base/log.h"
#include "texture/lbfgs.h"
#include "texture/texture_loss.h"

// Everything is in fp32: a line search cannot tell losses apart in bf16.
namespace nodulekit::texture {
namespace {

/// [H, W, 3] in 0 to 1.
at::Tensor tensor_of(const Raster& picture, const torch::Device& device) {
    return (at::tensor(picture.bytes).view({picture.height, picture.width, Raster::channels}) / 255).to(device);
}

Raster raster_of(const at::Tensor& values) {
    Raster picture(static_cast<int>(values.size(1)), static_cast<int>(values.size(0)));
    at::from_blob(picture.bytes.data(), {picture.height, picture.width, Raster::channels}, at::kByte)
        .copy_((values * 255).round().cpu());
    return picture;
}

/// [H, W, C] with its damage filled in by the colours around it, the nearest counting most.
at::Tensor filled_smoothly(const at::Tensor& picture, const at::Tensor& damaged) {
    at::Tensor level = (at::cat({picture, at::ones_like(damaged)}, 2) * (1 - damaged)).movedim(2, 0).unsqueeze(0);
    at::Tensor sums = level;
    while (std::max(level.size(2), level.size(3)) > 1) {
        level = at::avg_pool2d(level, 2, 2, 0, true) / 8;
        sums = sums + at::upsample_bilinear2d(level, {picture.size(0), picture.size(1)}, false);
    }
    const at::Tensor colours = (sums[0].slice(0, 0, -1) / sums[0][-1].clamp_min(1e-30)).movedim(0, 2);
    return at::where(damaged > 0, colours, picture);
}

Raster run(const SynthesisJob& job) {
    const nn::Device device({job.device, "fp32"});
    const StoredTensors weights = TensorFile::open(job.network).tensors;
    const Vgg vgg = with_context(job.network.string(), [&] { return Vgg(weights, device.where); });
    const at::Tensor damaged = (tensor_of(job.damage, device.where).amax(2, true) > 0).to(at::kFloat);
    const at::Tensor given = tensor_of(job.exemplar, device.where) * (1 - damaged);
    const at::Tensor exemplar = filled_smoothly(given, damaged);
    TextureLoss loss(vgg, job, exemplar, damaged.squeeze(2));

    // A grey exemplar gives a grey result.
    const std::int64_t channels = given.amax(2).equal(given.amin(2)) ? 1 : Raster::channels;
    torch::manual_seed(job.seed);
    const at::Tensor start = (job.repairs ? exemplar : exemplar.flatten(0, 1).mean(0)).slice(-1, 0, channels) +
                             job.noise * at::randn({job.height, job.width, channels}).to(device.where);
    // Each colour stays within the exemplar's range, and in a repair the sound pixels stay as they are.
    const at::Tensor own = exemplar.slice(2, 0, channels);
    const auto bound = [&](const at::Tensor& limit) {
        return job.repairs ? at::where(damaged > 0, limit, own) : limit;
    };
    BoundedLbfgs optimizer([&](const at::Tensor& x) { return loss(x.expand({-1, -1, Raster::channels})); }, start,
                           bound(own.amin({0, 1})), bound(own.amax({0, 1})));
    job.on_step(loss.latest);
    for (int step = 0; step < job.steps; ++step) {
        if (!optimizer.step()) {
            log::info("the loss falls no further after {} steps", step);
            break;
        }
        job.on_step(loss.latest);
    }
    return raster_of(optimizer.position());
}

[[maybe_unused]] const bool supplied = synthesise.supply(run);

}  // namespace
}  // namespace nodulekit::texture
